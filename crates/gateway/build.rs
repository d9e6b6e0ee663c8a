//! Joins the page's modules into one script, so that a phone needs one request for the page and
//! the build needs no Node. A module has named imports and exports only, each on a line of its own.

use std::path::Path;
use std::{env, fs, io};

const PAGE: &str = "page";

#[derive(Default)]
struct Script {
    text: String,
    begun: Vec<String>,
    finished: Vec<String>,
}

fn is_comment(line: &str) -> bool {
    ["//", "* ", "*/"].iter().any(|start| line.starts_with(start))
        || line == "/**"
        || (line.starts_with("/**") && line.find("*/") == Some(line.len() - 2))
}

/// Reads `import { a, b } from "./name.js";` as the names and the module.
fn import(line: &str) -> Option<(&str, &str)> {
    line.strip_prefix("import ")?.strip_suffix(".js\";")?.split_once(" from \"./")
}

fn exported_name(declaration: &str) -> Option<&str> {
    let (keyword, rest) = declaration.trim_start_matches("async ").split_once(' ')?;
    let name = rest.split(|c: char| !c.is_alphanumeric() && c != '_').next();
    name.filter(|name| ["const", "function", "class"].contains(&keyword) && !name.is_empty())
}

impl Script {
    /// Adds a module, after those that it imports.
    fn add(&mut self, module: &str) -> io::Result<()> {
        let refuse = |why: &str| io::Error::other(format!("{PAGE}/{module}.js {why}"));
        if self.finished.iter().any(|own| own == module) {
            return Ok(());
        }
        if self.begun.iter().any(|own| own == module) {
            return Err(refuse("imports itself through another module"));
        }
        self.begun.push(module.to_owned());
        let source = fs::read_to_string(format!("{PAGE}/{module}.js"))?;
        let (mut body, mut exports) = (String::new(), Vec::new());
        for line in source.lines().map(str::trim).filter(|line| !is_comment(line)) {
            if line.matches('`').count() % 2 == 1 || line.contains("</script") {
                return Err(refuse(&format!("has a line that cannot be joined: {line}")));
            }
            if let Some((names, other)) = import(line) {
                self.add(other)?;
                body += &format!("const {names} = modules.{other};\n");
            } else if let Some(declaration) = line.strip_prefix("export ") {
                let name = exported_name(declaration);
                exports.push(name.ok_or_else(|| refuse(&format!("cannot {line}")))?);
                body += &format!("{declaration}\n");
            } else {
                body += &format!("{line}\n");
            }
        }
        let exports = exports.join(", ");
        self.text += &format!("{{\n{body}modules.{module} = {{ {exports} }};\n}}\n");
        self.finished.push(module.to_owned());
        Ok(())
    }
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={PAGE}");
    let mut script = Script { text: "const modules = {};\n".to_owned(), ..Script::default() };
    script.add("main")?;
    let out = env::var_os("OUT_DIR").ok_or_else(|| io::Error::other("cargo sets OUT_DIR"))?;
    fs::write(Path::new(&out).join("page.js"), script.text)
}
