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
    /// Where a link leads, also if it cannot be followed.
    #[serde(skip)]
    address: String,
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
        let (href, address) = (is_safe.then(|| address.to_owned()), address.to_owned());
        Self { href, address, ..Self::with_text(if is_safe { "a" } else { "span" }, label) }
    }

    /// A touch screen does not show where a link leads, so that follows a label which does not say it.
    fn hidden_address(&self) -> Option<String> {
        let is_label = matches!(&self.children[..], [Node::Text(label)] if *label == self.address);
        (!is_label && !self.address.is_empty()).then(|| self.address.clone())
    }

    /// The parser gives nothing for a line such as `[warning]: full`, which it takes for a link's target.
    fn add_unread(&mut self, text: &str) {
        if !text.trim().is_empty() {
            self.add(Node::Element(Self::with_text("p", text.trim())));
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
    let mut read = 0;
    for (event, range) in Parser::new_ext(source, options).into_offset_iter() {
        if parents.is_empty() {
            current.add_unread(source.get(read..range.start).unwrap_or_default());
            read = range.end;
        }
        match event {
            Event::Start(_) if parents.len() == MAX_DEPTH => skipped += 1,
            Event::End(_) if skipped > 0 => skipped -= 1,
            Event::Start(tag) => {
                let child = Element::opened_by(tag, current.tag);
                parents.push(std::mem::replace(&mut current, child));
            }
            Event::End(_) => {
                let child = std::mem::replace(&mut current, parents.pop().unwrap_or_default());
                let address = child.hidden_address();
                current.add(Node::Element(child));
                address.into_iter().for_each(|own| current.add(Node::Text(format!(" ({own})"))));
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
    current.add_unread(source.get(read..).unwrap_or_default());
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
            "<b>a</b> ", {"tag": "span", "children": ["b"]}, " (JavaScript:x) ",
            {"tag": "a", "href": "https://example.org/c.png", "children": ["Image: c"]},
            " (https://example.org/c.png)",
        ]}]);
        assert_eq!(serde_json::json!(parsed), expected);
        assert_eq!(depth(&parse(&format!("{}deep", "> ".repeat(50_000)))), MAX_DEPTH);
    }

    #[test]
    fn a_line_that_looks_like_a_links_target_is_shown() {
        let paragraph = |text| serde_json::json!({"tag": "p", "children": [text]});
        let expected = ["[a]: full", "b", "[a]: slow"].map(paragraph);
        assert_eq!(
            serde_json::json!(parse("[a]: full\n\nb\n\n[a]: slow")),
            serde_json::json!(expected)
        );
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
