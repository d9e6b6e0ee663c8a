//! `cargo xtask dist`: the binary for each system, in every kind of package.

mod build;
mod index;
mod packages;

use std::fs;
use std::path::{Path, PathBuf};

use clap::builder::PossibleValuesParser;
use ttypool_protocol::VERSION;

use crate::{Result, root};

const DESCRIPTION: &str = "A pool of terminals for people and their coding agents";
const LICENSES: [&str; 2] = ["LICENSE-APACHE", "LICENSE-MIT"];
/// These are a little over today's sizes, so that growth is noticed.
const MAX_BINARY_BYTES: u64 = 37_000_000;
const MAX_DOWNLOAD_BYTES: u64 = 17_000_000;

/// A kind of machine, under the names that each tool has for it.
struct Target {
    triple: &'static str,
    /// npm's `os` and `cpu`.
    npm: [&'static str; 2],
    debian: Option<&'static str>,
}

const TARGETS: [Target; 4] = [
    Target { triple: "x86_64-unknown-linux-gnu", npm: ["linux", "x64"], debian: Some("amd64") },
    Target { triple: "aarch64-unknown-linux-gnu", npm: ["linux", "arm64"], debian: Some("arm64") },
    Target { triple: "x86_64-apple-darwin", npm: ["darwin", "x64"], debian: None },
    Target { triple: "aarch64-apple-darwin", npm: ["darwin", "arm64"], debian: None },
];

impl Target {
    fn is_linux(&self) -> bool {
        self.npm[0] == "linux"
    }

    fn is_for_this_system(&self) -> bool {
        self.is_linux() == cfg!(target_os = "linux")
    }

    fn is_this_machine(&self) -> bool {
        self.is_for_this_system() && self.triple.starts_with(std::env::consts::ARCH)
    }

    /// The name of its tarball, and of the directory in that.
    fn name(&self) -> String {
        format!("ttypool-{VERSION}-{}", self.triple)
    }

    fn tarball(&self) -> String {
        self.name() + ".tar.gz"
    }

    fn npm_name(&self) -> String {
        format!("ttypool-{}", self.npm.join("-"))
    }
}

#[derive(clap::Args)]
pub struct Options {
    /// Build only this; repeat for more [default: each for this system that Rust can build here]
    #[arg(long = "target", value_name = "TRIPLE")]
    #[arg(value_parser = PossibleValuesParser::new(TARGETS.iter().map(|target| target.triple)))]
    targets: Vec<String>,
    /// Build none, and only list the packages that are in target/dist already
    #[arg(long, conflicts_with = "targets")]
    index_only: bool,
    /// Where the files will be served, for install.sh and the Homebrew formula
    #[arg(long)]
    url: Option<String>,
}

/// Returns a file of `packaging`.
fn packaging(name: &str) -> Result<String> {
    Ok(fs::read_to_string(root().join("packaging").join(name))?)
}

fn write(path: &Path, bytes: impl AsRef<[u8]>, mode: u32) -> Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    fs::write(path, bytes)?;
    Ok(fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode))?)
}

fn target_directory() -> Result<PathBuf> {
    let metadata =
        crate::output(crate::cargo().args(["metadata", "--no-deps", "--format-version=1"]))?;
    let metadata: serde_json::Value = serde_json::from_str(&metadata)?;
    Ok(metadata["target_directory"].as_str().ok_or("cargo names no target directory")?.into())
}

pub fn run(options: &Options) -> Result<()> {
    let built = target_directory()?;
    let out = built.join("dist");
    fs::create_dir_all(&out)?;
    let is_wanted = |target: &&Target| match options.targets.is_empty() {
        true => !options.index_only && target.is_for_this_system() && build::can_build(target),
        false => options.targets.iter().any(|triple| triple == target.triple),
    };
    let mut targets = Vec::from_iter(TARGETS.iter().filter(is_wanted));
    targets.sort_by_key(|target| !target.is_this_machine());
    let (mut runnable, mut too_large) = (None, Vec::new());
    for target in targets {
        let binary = build::binary_and_wheel(target, &built, &out)?;
        // Only a binary that runs here can write the man pages.
        let runnable = match &mut runnable {
            Some(known) => known,
            none if target.is_this_machine() => none.insert(binary.clone()),
            none => none.insert(crate::ttypool(None, "dev")?),
        };
        packages::make(target, &binary, runnable, &out)?;
        for (file, limit) in
            [(binary, MAX_BINARY_BYTES), (out.join(target.tarball()), MAX_DOWNLOAD_BYTES)]
        {
            let size = file.metadata()?.len();
            let report = format!("{} has {size} bytes, and may have {limit}", file.display());
            println!("{report}");
            too_large.extend((size > limit).then_some(report));
        }
    }
    index::make(&out, options.url.as_deref())?;
    println!("the packages are in {}", out.display());
    if too_large.is_empty() { Ok(()) } else { Err(too_large.join("; ").into()) }
}
