//! The images that a prompt names, which go to the model with it.

use std::io::Read;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ttypool_protocol::ops::image_type;

use crate::conversation::Image;
use crate::project::Project;

/// Anthropic takes 5 MiB of base64.
const MAX_BYTES: u64 = 3840 << 10;
const MAX_IMAGES: usize = 8;
const EXTENSIONS: [&str; 5] = [".png", ".jpg", ".jpeg", ".gif", ".webp"];

/// What may be a path: each line, and each word as a shell or a sentence has it.
fn candidates(prompt: &str) -> impl Iterator<Item = String> {
    let of_line = |line: &str| {
        let words = line.split_whitespace().map(str::to_owned);
        Vec::from_iter(
            words.chain(shlex::split(line).into_iter().flatten()).chain([line.trim().to_owned()]),
        )
    };
    let trimmed = |word: String| {
        word.trim_start_matches(['@', '(', '`'])
            .trim_end_matches(['.', ',', '?', '!', ')', '`', ':'])
            .to_owned()
    };
    prompt
        .lines()
        .flat_map(of_line)
        .map(trimmed)
        .filter(|word| EXTENSIONS.iter().any(|end| word.to_lowercase().ends_with(end)))
}

/// `tell` gets a sentence for each image that is attached, or that cannot be.
pub fn named_in(prompt: &str, project: &Project, tell: impl Fn(String)) -> Vec<Image> {
    let (mut seen, mut images) = (std::collections::HashSet::new(), Vec::new());
    let paths = candidates(prompt).filter_map(|word| project.resolve(&word).ok());
    for path in paths.filter(|path| path.is_file() && seen.insert(path.clone())) {
        let mut bytes = Vec::new();
        let read = std::fs::File::open(&path)
            .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
        let problem = match (read, image_type(&bytes)) {
            (Err(error), _) => error.to_string(),
            (_, None) => "it is no PNG, JPEG, GIF or WebP image".to_owned(),
            _ if bytes.len() as u64 > MAX_BYTES => "it is larger than 3.75 MiB".to_owned(),
            _ if images.len() == MAX_IMAGES => format!("a prompt may have {MAX_IMAGES} images"),
            (_, Some(kind)) => {
                images.push(Image {
                    media_type: format!("image/{kind}"),
                    data: BASE64_STANDARD.encode(bytes),
                });
                tell(format!("{} is attached.", path.display()));
                continue;
            }
        };
        tell(format!("{} is not attached: {problem}.", path.display()));
    }
    images
}
