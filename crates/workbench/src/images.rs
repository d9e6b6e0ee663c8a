//! Gets an image to an agent on another machine, which can reach neither the clipboard nor the files
//! of this one. The image is stored there, and its path is pasted.

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use ttypool_protocol::ops::{MAX_FILE_BYTES, StoreFile, image_type};
use ttypool_protocol::terminal::LOCAL;
use ttypool_protocol::{Bytes, Error, Result};
use ttypool_screen::input::{self, Input};
use ttypool_screen::keys::Key;

use crate::clipboard::is_set;
use crate::state::Workbench;

/// A longer paste is text, whatever it starts with.
const MAX_PATHS_BYTES: usize = 16 << 10;
/// Each prints the clipboard's image, and comes with the variable that is set where it can work.
const DESKTOP_PROGRAMS: [(&str, &[&str]); 2] = [
    ("WAYLAND_DISPLAY", &["wl-paste", "--type", "image/png"]),
    ("DISPLAY", &["xclip", "-selection", "clipboard", "-target", "image/png", "-out"]),
];

/// Reads one byte more than an image may have. `None` if it is no image.
fn image_from(source: impl Read) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes).ok()?;
    image_type(&bytes).map(|_| bytes)
}

fn image_in_clipboard() -> Option<Vec<u8>> {
    let on_mac = cfg!(target_os = "macos").then_some(&["pngpaste", "-"][..]);
    let usable = DESKTOP_PROGRAMS.iter().filter(|(variable, _)| is_set(variable));
    usable.map(|(_, words)| *words).chain(on_mac).find_map(|words| {
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().ok()?;
        let image = child.stdout.take().and_then(image_from);
        child.wait().ok().and(image)
    })
}

/// The files that a drop names, as terminals write them: plain, quoted for a shell, or as URLs.
/// `None` if the text has anything else.
fn dropped_files(text: &str) -> Option<Vec<PathBuf>> {
    let file = |word: &str| {
        let decoded = |path| percent_encoding::percent_decode_str(path).decode_utf8_lossy();
        let path = PathBuf::from(&*word.strip_prefix("file://").map_or(word.into(), decoded));
        (path.is_absolute() && path.is_file()).then_some(path)
    };
    let words = || shlex::split(&text.replace('\r', "\n"))?.iter().map(|word| file(word)).collect();
    file(text.trim()).map(|path| vec![path]).or_else(words).filter(|all: &Vec<_>| !all.is_empty())
}

impl Workbench {
    /// The terminal that is typed into, if it is one agent on another machine.
    fn far_agent(&self) -> Option<String> {
        let item = &self.focused()?.item;
        let is_far_agent = item.endpoint_id != LOCAL && item.agent.is_some();
        (is_far_agent && self.typed_into().len() == 1).then(|| item.target.clone())
    }

    /// Takes Ctrl-V, with which agents paste an image, if it is for one on another machine.
    pub fn paste_image_at(&mut self, key: Key, input: &Input) -> bool {
        let target = self.far_agent().filter(|_| "Ctrl-V".parse() == Ok(key));
        let find = || image_in_clipboard().map(|image| vec![image]);
        target.map(|target| self.send_images(target, find, vec![input.clone()])).is_some()
    }

    /// Holds back a paste for an agent on another machine, until it is known whether it names images.
    pub fn take_dropped_images(&mut self, input: &Input) -> bool {
        let target = self.far_agent();
        match (input, self.typing.maybe_paths.take(), target) {
            (Input::PasteStart, _, Some(_)) => self.typing.maybe_paths = Some(Vec::new()),
            (Input::Pasted(more), Some(start), Some(_))
                if start.len() + more.len() <= MAX_PATHS_BYTES =>
            {
                self.typing.maybe_paths = Some([start, more.clone()].concat());
            }
            (Input::PasteEnd, Some(bytes), Some(target)) => {
                let files = str::from_utf8(&bytes).ok().and_then(dropped_files);
                let paste = vec![Input::PasteStart, Input::Pasted(bytes), Input::PasteEnd];
                let Some(files) = files else {
                    paste.iter().for_each(|input| self.pass_on(input));
                    return true;
                };
                let read =
                    move || files.iter().map(|own| image_from(File::open(own).ok()?)).collect();
                self.send_images(target, read, paste);
            }
            (_, held, _) => {
                let held =
                    held.into_iter().flat_map(|start| [Input::PasteStart, Input::Pasted(start)]);
                held.for_each(|input| self.pass_on(&input));
                return false;
            }
        }
        true
    }

    /// Pastes the far paths of the images that `find` gives. If it gives none, `otherwise` is typed.
    fn send_images(
        &mut self,
        target: String,
        find: impl FnOnce() -> Option<Vec<Vec<u8>>> + Send + 'static,
        otherwise: Vec<Input>,
    ) {
        self.send_outgoing();
        self.typing.is_sending_image = true;
        let own = target.clone();
        let send = move |client: &ttypool_client::Client| {
            let store = |image: Vec<u8>| match image.len() {
                ..=MAX_FILE_BYTES => {
                    let name = format!("image.{}", image_type(&image).unwrap_or_default());
                    client.call(StoreFile { target: own.clone(), name, bytes: Bytes(image) })
                }
                _ => Err(Error::usage("an image for another machine may have 20 MiB")),
            };
            find().map(|images| images.into_iter().map(store).collect::<Result<Vec<_>>>())
        };
        self.calls.work(send, move |workbench, sent| {
            let is_awaited = std::mem::take(&mut workbench.typing.is_sending_image);
            let modes = workbench.screens.get(&target).map(|own| own.modes()).unwrap_or_default();
            let mut bytes = Vec::new();
            match sent {
                _ if !is_awaited => workbench.show_error("the paste was given up"),
                None => otherwise.iter().for_each(|input| input.encode(&modes, &mut bytes)),
                Some(Ok(paths)) => {
                    // Agents take a paste for an image only if it is one path.
                    let pastes = paths.iter().map(|path| input::paste(path.as_bytes(), &modes));
                    bytes = Vec::from_iter(pastes).join(&b' ');
                }
                Some(Err(error)) => {
                    // An Enter that was typed meanwhile would send the prompt without its image.
                    workbench.typing.waiting.clear();
                    workbench.show_error(&format!("the image was not sent: {}", error.message));
                }
            }
            workbench.type_into(&target, bytes);
            workbench.take_inputs(Vec::new());
        });
    }
}
