//! Chooses the variables that a confined command gets. Any other may hold a secret, which the
//! command could print with nobody asked.

/// These say who and where the user is, and where the tools are and how they build.
const PASSED: &str = "HOME LANG LOGNAME PATH PWD SHELL TERM TMPDIR TZ USER CI NO_COLOR \
    XDG_CONFIG_HOME XDG_DATA_HOME CC CXX CFLAGS CPPFLAGS CXXFLAGS LDFLAGS LD_LIBRARY_PATH \
    PKG_CONFIG_PATH CARGO_HOME CARGO_INCREMENTAL CARGO_TARGET_DIR RUSTDOCFLAGS RUSTFLAGS \
    RUSTUP_HOME RUSTUP_TOOLCHAIN RUST_BACKTRACE GOFLAGS GOPATH GOROOT JAVA_HOME NODE_ENV \
    NODE_OPTIONS NODE_PATH CONDA_PREFIX PYENV_ROOT PYENV_VERSION PYTHONPATH VIRTUAL_ENV";
const PASSED_PREFIXES: [&str; 3] = ["LC_", "CARGO_BUILD_", "CARGO_PROFILE_"];

/// `pass_env` is the setting of that name.
pub fn is_passed(name: &str, pass_env: &str) -> bool {
    let mut named = PASSED.split(' ').chain(pass_env.split([',', ' ']));
    named.any(|own| own == name) || PASSED_PREFIXES.iter().any(|start| name.starts_with(start))
}

/// Lists the variables that `line` expands, as `$NAME` or `${NAME}`.
pub fn named_in(line: &str) -> impl Iterator<Item = &str> {
    let names = line.split('$').skip(1).filter_map(|rest| {
        rest.trim_start_matches('{').split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next()
    });
    names.filter(|name| !name.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_known_and_named_variables_are_passed() {
        let line =
            "echo $HOME/a ${LC_ALL:-C} $(pwd) $GITHUB_TOKEN $MINE \"$CARGO_REGISTRY_TOKEN\" $";
        let kept_back = named_in(line).filter(|name| !is_passed(name, "OTHER, MINE"));
        assert_eq!(Vec::from_iter(kept_back), ["GITHUB_TOKEN", "CARGO_REGISTRY_TOKEN"]);
    }
}
