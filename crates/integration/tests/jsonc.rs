//! Whatever a settings file looks like, taking our entries out gives its bytes back.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use ttypool_integration::jsonc::{Marker, add, remove};

fn gap() -> impl Strategy<Value = &'static str> {
    prop::sample::select(vec!["", " ", "\n", "\n\t", " // a, b }\n", "/* ], */", "\r\n  "])
}

fn container(
    brackets: [char; 2],
    children: impl Strategy<Value = Vec<String>>,
) -> impl Strategy<Value = String> {
    (children, gap(), gap(), gap(), any::<bool>()).prop_map(move |(children, a, b, c, trailing)| {
        let comma = if trailing && !children.is_empty() { "," } else { "" };
        format!("{}{a}{}{comma}{c}{}", brackets[0], children.join(&format!(",{b}")), brackets[1])
    })
}

fn object(
    other: &'static str,
    key: &'static str,
    value: impl Strategy<Value = String>,
) -> impl Strategy<Value = String> {
    let members = (any::<bool>(), prop::option::of(value)).prop_map(move |(has_other, value)| {
        let other = has_other.then(|| other.to_owned());
        other.into_iter().chain(value.map(|value| format!("\"{key}\": {value}"))).collect()
    });
    container(['{', '}'], members)
}

fn settings() -> impl Strategy<Value = String> {
    let own = prop::collection::vec(Just(r#"{"command": "say é"}"#.to_owned()), 0..3);
    let hooks = object(r#""Other": []"#, "Stop", container(['[', ']'], own));
    (gap(), object(r#""theme": "dark""#, "hooks", hooks), gap())
        .prop_map(|(before, root, after)| format!("{before}{root}{after}"))
}

fn value_of(text: &str) -> Value {
    let file = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default());
    file.unwrap().value.unwrap().into()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn adding_then_removing_changes_no_byte(text in settings()) {
        let entry = json!({"command": "x --adapter=y"});
        let ours = json!({"hooks": {"Start": [entry], "Stop": [entry]}});
        let added = add(Some(&text), &ours).unwrap();
        prop_assert_eq!(&add(Some(&added), &ours).unwrap(), &added);
        let mut expected = value_of(&text);
        expected["hooks"]["Start"] = json!([entry]);
        let own = expected["hooks"]["Stop"].as_array().cloned().unwrap_or_default();
        expected["hooks"]["Stop"] = [own, vec![entry]].concat().into();
        prop_assert_eq!(value_of(&added), expected);
        prop_assert_eq!(remove(&added, Marker::Item("--adapter=")).unwrap(), Some(text), "{}", added);
    }
}

#[test]
fn a_missing_or_blank_file_is_so_again_afterwards() {
    let ours = json!({"version": 1, "hooks": {"stop": ["--adapter=y"]}});
    for text in [None, Some(""), Some("\n"), Some("// soon"), Some("{}"), Some(r#"{"version":1}"#)]
    {
        let added = add(text, &ours).unwrap();
        assert_eq!(value_of(&added), ours);
        assert_eq!(remove(&added, Marker::Item("--adapter=")).unwrap().as_deref(), text);
    }
}
