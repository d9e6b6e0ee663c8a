//! Images for an agent on another machine.

use crate::endpoints::Machines;
use crate::support::eventually;
use crate::text;

#[test]
fn a_dropped_or_pasted_image_reaches_a_far_agent_as_a_file_and_any_other_paste_as_it_is() {
    let Machines { near, far } = &Machines::new();
    near.session(0, "open . --endpoint box --name a --template claude-code");
    near.ok("pane split --terminal box:a");
    near.shell(r"printf '\211PNG one' > 'my shot.png'; echo secret > key.png").exits(0);
    near.script("xclip", r"printf '\211PNG two'");
    let mut window = near.workbench_with("", &[("DISPLAY", ":77")], 120, 40);
    window.expect("for shortcuts");
    let mut count = 0;
    let mut send = |keys: &str| {
        window.press(&format!("{keys} ok\r"));
        eventually("it has the prompt", || far.logged("a", "prompt")[count].is_string());
        far.run("session wait a");
        count += 1;
        text(&far.logged("a", "prompt")[count - 1]).trim_end_matches(" ok").to_owned()
    };
    let work = near.work.display();
    for dropped in [format!("{work}/my\\ shot.png"), format!("file://{work}/my%20shot.png")] {
        let path = send(&format!("\x1b[200~{dropped}\x1b[201~"));
        assert!(path.starts_with(far.home.to_str().unwrap()), "{path}");
        assert_eq!(std::fs::read(path).unwrap(), b"\x89PNG one");
    }
    let path = send("\x16");
    assert_eq!(std::fs::read(&path).unwrap(), b"\x89PNG two");
    for plain in [format!("{work}/key.png"), format!("see {work}/my shot.png")] {
        assert_eq!(send(&format!("\x1b[200~{plain}\x1b[201~")), plain);
    }
    near.ok("kill box:a");
    near.ok("rm box:a");
    assert!(!std::fs::exists(path).unwrap());
}
