//! What a seed decides: the kind of agent, and what happens to it when. All times are milliseconds.

use fastrand::Rng;

#[derive(Debug, Clone, PartialEq)]
pub struct Scenario {
    pub agent: AgentKind,
    /// It chooses how long each message between two processes takes. With 0, all take 1 ms.
    pub delays: u64,
    /// Each with the time since the one before it.
    pub happenings: Vec<(u64, Happening)>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct AgentKind {
    pub lacks_hooks: bool,
    /// It reports its state with OSC 7501 too.
    pub has_osc: bool,
    /// It takes an Enter that comes right after a paste for a line break.
    pub ignores_quick_enter: bool,
    /// It puts an interrupted prompt back into its input box.
    pub restores_prompt: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Happening {
    /// A caller sends a new prompt, whose turn goes as planned.
    Send(TurnPlan),
    /// The reply to the latest `Send` was lost, so its caller sends it again with the same id.
    SendAgain,
    /// The caller of the latest `Send` cancels it.
    Cancel,
    /// A caller answers the question that stands with the option of this index.
    Answer(usize),
    PersonTypes,
    PersonPressesEnter,
    PersonPressesEscape,
    /// The person types a prompt of their own, and sends it.
    PersonPrompts(TurnPlan),
    /// The agent opens a dialog by itself.
    Dialog,
    /// The same, just as the daemon's next write is on its way to the keeper.
    DialogBeforeWrite,
    /// The person types just as the daemon's next write is on its way.
    TypingBeforeWrite,
    /// The agent reads and draws nothing for this long.
    Freeze(u64),
    /// The same, from the daemon's next Enter on.
    FreezeAtEnter(u64),
    Crash,
    /// Something goes wrong with a hook, after that many others.
    Hook {
        after: u8,
        fault: HookFault,
    },
    /// The daemon dies after that many more steps, and the next one starts after a pause.
    DaemonDies {
        after: u8,
        pause: u64,
    },
    /// The keeper does the next write, and its reply never reaches the daemon.
    LoseWriteReply,
    /// The machine loses power after that many more steps of the daemon.
    PowerCut {
        after: u8,
    },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum HookFault {
    /// It reaches the keeper this much later, so later hooks may pass it.
    Late(u64),
    /// A second copy follows this much later.
    Doubled(u64),
    Missing,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TurnPlan {
    /// How long the agent shows nothing after it has taken the prompt.
    pub silence: u64,
    /// How long it works before its question or its end, and again after a question.
    pub work: u64,
    pub asks: bool,
    pub end: TurnEnd,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum TurnEnd {
    Reply,
    Error,
    RateLimit,
    /// It replies, is woken by its background work this much later, and replies again.
    Background(u64),
}

impl TurnPlan {
    pub const PLAIN: Self = Self { silence: 0, work: 500, asks: false, end: TurnEnd::Reply };

    fn random(rng: &mut Rng) -> Self {
        let end = match rng.u8(0..10) {
            0 => TurnEnd::Error,
            1 => TurnEnd::RateLimit,
            2 => TurnEnd::Background(duration(rng, 6_000)),
            _ => TurnEnd::Reply,
        };
        let silence = if rng.u8(0..6) == 0 { duration(rng, 8_000) } else { 0 };
        Self { silence, work: duration(rng, 3_000), asks: rng.u8(0..4) == 0, end }
    }
}

/// A time of up to `longest`. Short ones are far more likely, since races need them.
fn duration(rng: &mut Rng, longest: u64) -> u64 {
    let limit = (longest >> rng.u32(0..8)).max(1);
    rng.u64(1..=limit)
}

impl Happening {
    fn random(rng: &mut Rng) -> Self {
        let hook = |rng: &mut Rng, fault| Self::Hook { after: rng.u8(0..3), fault };
        match rng.u8(0..60) {
            0..20 => Self::Send(TurnPlan::random(rng)),
            20..22 => Self::SendAgain,
            22..24 => Self::Cancel,
            24..28 => Self::Answer(rng.usize(0..3)),
            28..30 => Self::PersonTypes,
            30..32 => Self::PersonPressesEnter,
            32..35 => Self::PersonPressesEscape,
            35..37 => Self::PersonPrompts(TurnPlan::random(rng)),
            37..39 => Self::Dialog,
            39 => Self::DialogBeforeWrite,
            40 => Self::TypingBeforeWrite,
            41..43 => Self::Freeze(duration(rng, 6_000)),
            43 => Self::FreezeAtEnter(duration(rng, 6_000)),
            44 => Self::Crash,
            45..48 => {
                let delay = duration(rng, 1_000);
                hook(rng, HookFault::Late(delay))
            }
            48..50 => {
                let delay = duration(rng, 1_000);
                hook(rng, HookFault::Doubled(delay))
            }
            50..52 => hook(rng, HookFault::Missing),
            52..57 => Self::DaemonDies { after: rng.u8(0..16), pause: duration(rng, 8_000) },
            57..59 => Self::LoseWriteReply,
            _ => Self::PowerCut { after: rng.u8(0..16) },
        }
    }
}

impl Scenario {
    pub fn from_seed(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let agent = AgentKind {
            lacks_hooks: rng.u8(0..4) == 0,
            has_osc: rng.u8(0..3) == 0,
            ignores_quick_enter: rng.u8(0..5) == 0,
            restores_prompt: rng.u8(0..3) == 0,
        };
        let delays = rng.u64(..);
        let count = rng.usize(2..14);
        let happening = |_| (duration(rng, 4_000), Happening::random(rng));
        Self { agent, delays, happenings: (0..count).map(happening).collect() }
    }
}
