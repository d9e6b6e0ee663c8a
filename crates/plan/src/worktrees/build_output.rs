//! Which ignored files a tool can make again. Nobody is asked before these are deleted.

use std::path::Path;

/// A project's packages. They work in any checkout, since they name no path outside themselves.
pub(super) const PACKAGES: [&str; 2] = ["node_modules", "vendor"];

#[rustfmt::skip]
pub(super) const DIRECTORIES: &[&str] = &[
    "node_modules", "vendor", "target", "build", "_build", ".build", "dist", "dist-newstyle", "obj",
    "coverage", "htmlcov", "__pycache__", "venv", ".venv", ".tox", ".nox", ".mypy_cache",
    ".pytest_cache", ".ruff_cache", ".gradle", ".next", ".nuxt", ".svelte-kit", ".turbo", ".vite",
    ".parcel-cache", ".dart_tool", ".stack-work", ".zig-cache", "zig-out", "DerivedData", "Pods",
];
#[rustfmt::skip]
const FILES: &[&str] = &[
    ".DS_Store", ".coverage", ".eslintcache", "coverage.out", "coverage.xml", "lcov.info",
];
const EXTENSIONS: &[&str] =
    &["a", "class", "dylib", "egg-info", "o", "pyc", "rlib", "so", "tsbuildinfo"];
/// What an agent and the pool keep for one checkout alone.
const OF_ONE_CHECKOUT: [&str; 2] = [".claude/settings.local.json", ".ttypool/sessions"];

/// `path` is from the root of its checkout.
pub(super) fn is_build_output(path: &Path) -> bool {
    let is_one_of = |names: &[&str], name: Option<&std::ffi::OsStr>| {
        name.is_some_and(|name| names.iter().any(|known| name == *known))
    };
    is_one_of(DIRECTORIES, path.file_name())
        || is_one_of(FILES, path.file_name())
        || is_one_of(EXTENSIONS, path.extension())
        || path.ancestors().any(|part| {
            part.ends_with("__pycache__") || OF_ONE_CHECKOUT.iter().any(|own| part.ends_with(own))
        })
}
