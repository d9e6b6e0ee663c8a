//! The one list of operations. The daemon dispatches from it and a test walks it, and an operation
//! that is not in it does not compile. Its group says what the person's hold means for it.

use super::Operation;

/// Calls the macro `$then` with every operation, in these groups:
///
/// - `names_one`, `names_several` and `selects` name terminals, in the field `target`, `targets` or
///   `selection`. The daemon resolves each name once, and refuses a terminal that the person holds,
///   also while the operation is under way.
/// - `lists` may tell of terminals that it does not name, so the daemon's `hold` module must say
///   what to take out of its answer.
/// - `finds_its_own` finds its terminals through the registry, which refuses those that are held.
/// - `no_terminal` neither tells of a terminal nor changes one.
#[macro_export]
macro_rules! with_operations {
    ($then:ident) => {
        $then! {
            names_one: [
                Answer Capture Close Delegate Explain FeedStdin FindLine Focus Follow Gist Interrupt
                InterruptTurn LastFrame Locate ReadPage ReadSession Release Rename Resize Restart
                Resume SendInput SendPrompt Tag CancelPrompts ContinueQueue ListCommands ReadQueue
            ]
            names_several: [Wait WaitSessions]
            selects: [Kill Prune Remove Search]
            lists: [Inbox List ListSessions PlanRestore Show ShowBoard ShowProject Watch]
            finds_its_own: [
                Arrange Create Events Examine OpenSession Relay Stop Tmux
                AssignEpic LandWorktree OpenCard SetAutoResume
            ]
            no_terminal: [
                ListTemplates Status
                AddEndpoint ListEndpoints RemoveEndpoint SetForward TestEndpoint
                Admit CreatePairing ListDevices Redeem Revoke SetPush UntilRevoked
                AddProject ListProjects RemoveProject SyncProject TrustProject
                EditGuide ImportSkill ListGuides AwaitPlans
                CreateEpic EditEpic ListEpics ReopenEpic RunEpics SetEpicStatus ShowEpic WaitEpics
                CreateWorktree DiffWorktree ListWorktrees RemoveWorktrees RestoreWorktree
            ]
        }
    };
}

/// Only the list implements this.
pub trait InTheList {
    /// The terminals that the request names.
    fn targets_mut(&mut self) -> &mut [String] {
        &mut []
    }

    /// The machine on which those names are to be looked up, if the request names one.
    fn endpoint_of_targets(&self) -> Option<&str> {
        None
    }
}

/// An entry of the list.
#[derive(Debug, Clone, Copy)]
pub struct ListEntry {
    pub name: &'static str,
    pub names_terminals: bool,
}

macro_rules! implement {
    (
        names_one: [$($one:ident)*]
        names_several: [$($several:ident)*]
        selects: [$($selects:ident)*]
        $($group:ident: [$($other:ident)*])*
    ) => {
        $(impl InTheList for super::$one {
            fn targets_mut(&mut self) -> &mut [String] {
                std::slice::from_mut(&mut self.target)
            }
        })*
        $(impl InTheList for super::$several {
            fn targets_mut(&mut self) -> &mut [String] {
                &mut self.targets
            }
        })*
        $(impl InTheList for super::$selects {
            fn targets_mut(&mut self) -> &mut [String] {
                &mut self.selection.targets
            }

            fn endpoint_of_targets(&self) -> Option<&str> {
                self.selection.filter.endpoint.as_deref()
            }
        })*
        $($(impl InTheList for super::$other {})*)*

        pub const ALL: &[ListEntry] = &[
            $(ListEntry { name: super::$one::NAME, names_terminals: true },)*
            $(ListEntry { name: super::$several::NAME, names_terminals: true },)*
            $(ListEntry { name: super::$selects::NAME, names_terminals: true },)*
            $($(ListEntry { name: super::$other::NAME, names_terminals: false },)*)*
        ];
    };
}
with_operations!(implement);
