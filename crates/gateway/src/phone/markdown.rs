//! A reply as a tree of plain elements. The page makes each with the DOM and never parses HTML, so
//! whatever an agent has written stays text.

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde::Serialize;

/// What is nested deeper keeps only its text.
const MAX_DEPTH: usize = 24;
const SAFE_SCHEMES: [&str; 3] = ["https://", "http://", "mailto:"];

#[derive(Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Node {
    Text(String),
    Element(Element),
}

#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Element {
    tag: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    href: Option<String>,
    /// The number of a list's first item.
    #[serde(skip_serializing_if = "Option::is_none")]
    start: Option<u64>,
    children: Vec<Node>,
}

impl Element {
    fn new(tag: &'static str) -> Self {
        Self { tag, ..Self::default() }
    }

    fn with_text(tag: &'static str, text: &str) -> Self {
        Self { children: vec![Node::Text(text.to_owned())], ..Self::new(tag) }
    }

    fn link(address: &str, label: &str) -> Self {
        let is_safe = SAFE_SCHEMES.iter().any(|scheme| address.starts_with(scheme));
        match is_safe {
            true => Self { href: Some(address.to_owned()), ..Self::with_text("a", label) },
            false => Self::with_text("span", label),
        }
    }

    fn opened_by(tag: Tag<'_>, parent: &str) -> Self {
        Self::new(match tag {
            Tag::Link { dest_url, .. } => return Self::link(&dest_url, ""),
            // An image is never fetched, since its address could carry off what the agent has read.
            Tag::Image { dest_url, .. } => return Self::link(&dest_url, "Image: "),
            Tag::List(start @ Some(_)) => return Self { start, ..Self::new("ol") },
            Tag::List(None) => "ul",
            Tag::Item => "li",
            Tag::Paragraph => "p",
            Tag::Heading { .. } => "h2",
            Tag::BlockQuote(_) => "blockquote",
            Tag::CodeBlock(_) | Tag::HtmlBlock => "pre",
            Tag::Table(_) => "table",
            Tag::TableHead => "thead",
            Tag::TableRow => "tr",
            Tag::TableCell if parent == "thead" => "th",
            Tag::TableCell => "td",
            Tag::Emphasis => "em",
            Tag::Strong => "strong",
            Tag::Strikethrough => "s",
            _ => "span",
        })
    }

    fn add(&mut self, node: Node) {
        match (self.children.last_mut(), node) {
            (Some(Node::Text(last)), Node::Text(text)) => last.push_str(&text),
            (_, node) => self.children.push(node),
        }
    }
}

pub fn parse(source: &str) -> Vec<Node> {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let (mut current, mut parents, mut skipped) = (Element::default(), Vec::new(), 0);
    for event in Parser::new_ext(source, options) {
        match event {
            Event::Start(_) if parents.len() == MAX_DEPTH => skipped += 1,
            Event::End(_) if skipped > 0 => skipped -= 1,
            Event::Start(tag) => {
                let child = Element::opened_by(tag, current.tag);
                parents.push(std::mem::replace(&mut current, child));
            }
            Event::End(_) => {
                let child = std::mem::replace(&mut current, parents.pop().unwrap_or_default());
                current.add(Node::Element(child));
            }
            Event::Code(text) => current.add(Node::Element(Element::with_text("code", &text))),
            Event::Rule => current.add(Node::Element(Element::new("hr"))),
            // Agents write for terminals, which keep each line break.
            Event::SoftBreak | Event::HardBreak => current.add(Node::Text("\n".to_owned())),
            Event::TaskListMarker(is_done) => {
                current.add(Node::Text(if is_done { "☑ " } else { "☐ " }.to_owned()))
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                current.add(Node::Text(text.into_string()))
            }
            // The options above leave these off.
            Event::InlineMath(_) | Event::DisplayMath(_) | Event::FootnoteReference(_) => {}
        }
    }
    current.children
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn depth(nodes: &[Node]) -> usize {
        let of_node = |node: &Node| match node {
            Node::Text(_) => 0,
            Node::Element(Element { href, children, .. }) => {
                assert!(href.as_ref().is_none_or(|own| own.starts_with("https://")), "{href:?}");
                1 + depth(children)
            }
        };
        nodes.iter().map(of_node).max().unwrap_or(0)
    }

    #[test]
    fn html_stays_text_and_an_image_is_a_link() {
        let parsed = parse("<b>a</b> [b](JavaScript:x) ![c](https://example.org/c.png)");
        let expected = serde_json::json!([{"tag": "p", "children": [
            "<b>a</b> ", {"tag": "span", "children": ["b"]}, " ",
            {"tag": "a", "href": "https://example.org/c.png", "children": ["Image: c"]},
        ]}]);
        assert_eq!(serde_json::json!(parsed), expected);
        assert_eq!(depth(&parse(&format!("{}deep", "> ".repeat(50_000)))), MAX_DEPTH);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn no_text_gives_another_kind_of_link(
            source in r"(!?\[a\]|[(<>)]|\(? ?(javascript:|data:|https://|//|&#106;)a\)?|\]: |[-*>`|] ?|\n){0,40}"
        ) {
            prop_assert!(depth(&parse(&source)) <= MAX_DEPTH + 1);
        }
    }
}
