//! A conversation as messages, for the page.

use std::sync::Arc;

use ttypool_delivery::Utterance;
use ttypool_pool::{Call, Perform};
use ttypool_protocol::Result;
use ttypool_protocol::ops::{ConversationPage, Message, MessageKind, ReadConversation};
use ttypool_protocol::text::Fingerprint;

use crate::Sessions;

const MAX_MESSAGE_BYTES: usize = 256 << 10;
const MAX_TOOL_BYTES: usize = 8 << 10;
/// A page ends once it has this much. A short message counts for more, which bounds their number.
const PAGE_BYTES: u64 = 64 << 10;
const MIN_COUNTED_BYTES: usize = 1 << 10;

fn shown_bytes(said: &Utterance) -> usize {
    said.text.floor_char_boundary(if said.is_tool { MAX_TOOL_BYTES } else { MAX_MESSAGE_BYTES })
}

fn message(mut said: Utterance) -> Message {
    let omitted_bytes = said.text.split_off(shown_bytes(&said)).len();
    let kind = match said {
        Utterance { is_prompt: true, .. } => MessageKind::Prompt,
        Utterance { is_tool: true, .. } => MessageKind::Tool,
        _ => MessageKind::Reply,
    };
    Message { start: said.start, kind, text: said.text, omitted_bytes }
}

impl Perform<Sessions> for ReadConversation {
    const ENDS_WITH_CLIENT: bool = true;

    async fn perform(
        self,
        sessions: &Arc<Sessions>,
        call: Call<Self>,
    ) -> Result<Option<ConversationPage>> {
        let handle = sessions.handle(call.find(&self.target)?);
        handle.read_transcript().await;
        let (log, todos) =
            handle.terminal.read(|record| (record.session.log().clone(), record.tracker().todos()));
        let version = format!("{}-{}", log.version(), Fingerprint::of(&format!("{todos:?}")).crc);
        if self.unless.as_ref() == Some(&version) {
            return Ok(None);
        }
        let (registry, uid) = (call.pool.registry(), &handle.terminal.uid);
        let end = self.before.map_or(log.end, |before| before.min(log.end));
        let size = |said: &Utterance| shown_bytes(said).max(MIN_COUNTED_BYTES) as u64;
        let said = registry.end_of_conversation(uid, 0..end, PAGE_BYTES, size).await?;
        let first = said.first().map_or(0, |first| first.start);
        let has_earlier = !registry.end_of_conversation(uid, 0..first, 1, size).await?.is_empty();
        let messages = said.into_iter().map(message).collect();
        Ok(Some(ConversationPage { version, messages, has_earlier, todos }))
    }
}
