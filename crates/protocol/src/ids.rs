//! One type for each kind of id, so that one kind cannot be passed for another. Each is a plain
//! string on the wire and on disk. What a user types to find a thing, such as a terminal's name or
//! the start of an epic's id, stays a `String`.

use std::borrow::{Borrow, Cow};
use std::fmt;
use std::ops::Deref;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            /// The id as it is written.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                Self(text)
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.to_owned())
            }
        }

        impl From<$name> for String {
            fn from(id: $name) -> Self {
                id.0
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl PartialEq<str> for $name {
            fn eq(&self, text: &str) -> bool {
                self.0 == text
            }
        }

        impl PartialEq<&str> for $name {
            fn eq(&self, text: &&str) -> bool {
                self.0 == *text
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(&self.0, formatter)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Debug::fmt(&self.0, formatter)
            }
        }

        impl JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                String::schema_name()
            }

            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                String::json_schema(generator)
            }
        }
    )*};
}

ids! {
    /// A terminal, whatever becomes of its name. It is random and never used again.
    TerminalUid,
    /// A prompt among those of its terminal. Its sender may choose it, and else it is the request's.
    PromptId,
    /// A question. It is never used for another, in any terminal.
    QuestionId,
    /// A request. Every try of one request has the same id, so that it takes effect once.
    RequestId,
    /// A machine's pool, as the person has named it. This machine's is `local`.
    EndpointId,
    /// An epic among those of its project.
    EpicId,
    /// One try at an epic. The epic has it as its `claimId`.
    RunId,
}

impl RequestId {
    /// An id for a new request.
    pub fn random() -> crate::Result<Self> {
        crate::random_id().map(Self)
    }

    /// The id of a request that this one makes. It is the same at each try.
    pub fn part(&self, name: &str) -> Self {
        Self(format!("{self}-{name}"))
    }
}

impl From<RequestId> for PromptId {
    fn from(request: RequestId) -> Self {
        Self(request.0)
    }
}
