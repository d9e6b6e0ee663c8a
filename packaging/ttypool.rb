class Ttypool < Formula
  desc "Pool of terminals for people and their coding agents"
  homepage "@URL@"
  version "@VERSION@"
  license any_of: ["MIT", "Apache-2.0"]

  # @DOWNLOADS@

  def install
    bin.install "bin/ttypool"
    man1.install Dir["share/man/man1/*"]
    bash_completion.install "share/bash-completion/completions/ttypool"
    fish_completion.install "share/fish/vendor_completions.d/ttypool.fish"
    zsh_completion.install "share/zsh/site-functions/_ttypool"
  end

  test do
    ENV["TTYPOOL_HOME"] = (testpath/"pool").to_s
    assert_match "hello", shell_output("#{bin}/ttypool terminal run -- echo hello")
    system bin/"ttypool", "daemon", "stop"
  end
end
