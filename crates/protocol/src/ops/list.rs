//! The one list of operations. Dispatch, forwarding, the hold, MCP, HTTP and the API reference are
//! all made from it. `CONTRIBUTING.md` shows how to add one.

/// Calls the macro `$then` with every operation.
///
/// An entry starts with the request's type, its name on the socket, and the reply's type. Its keys
/// follow in this order, and the first three are required.
///
/// - `access` is `reads` or `changes`. Marking what was read as seen is no change.
///   `reads_unless(field)` changes something only if the request has that field.
/// - `terminals` says how the person's hold is kept:
///   - `target`, `targets` or `selection`: that field of the request names terminals. The daemon
///     resolves each name once and refuses a held terminal, also while the request is under way.
///   - `listed`: the answer tells of terminals that the request does not name, so it needs an
///     `impl HideHeld`.
///   - `found_by_handler`: the handler gets its terminals from the pool, which refuses held ones.
///   - `none`: it neither tells of a terminal nor changes one.
/// - `machine` says where it is carried out:
///   - `local`: on the machine that is asked.
///   - `of_target`: on the machine of the request's `target`.
///   - `of_endpoint`: on the machine that the request's `endpoint` names.
///   - `of_project`: on the machine that the `endpoint` of the request's scope names.
///   - `custom`: it needs an `impl Routed`, for example to merge the replies of several machines.
/// - `streams` is the type of the items that come before the reply.
/// - `flags` may hold these:
///   - `waits`: it may take long, so it goes on when a dropped link comes back.
///   - `has_timeout`: a second try gets what is left of the request's `timeout_ms`.
///   - `resumes`: the request's method `continue_after` makes a second try start after an item.
///   - `may_arrive_late`: the change is still wanted after its caller has gone, as in a pipe.
/// - `tool` makes it an MCP tool, and gives the tool's name and the `kind` of its result. The
///   request's doc comment is the tool's description. `http` then gives its routes below `/v1`.
/// - `adapter` names a function of the gateway that makes the request, if that takes more than
///   passing it on.
/// - `needs_approval: false` lets the built-in agent use the tool without asking. It is for a tool
///   that only reads, and shows nothing of what is in a terminal.
#[macro_export]
macro_rules! with_operations {
    ($then:ident) => {
        $then! {
            // Sessions. `Delegate` is no tool, because only the person may hand a session back.
            OpenSession "session.open" -> Session {
                access: changes, terminals: found_by_handler, machine: custom,
                flags: [waits, has_timeout],
                tool: open_session -> session,
                http: [POST "/sessions"],
                adapter: sessions::open,
            }
            SendPrompt "session.send" -> Session {
                access: changes, terminals: target, machine: of_target,
                flags: [waits, has_timeout],
                tool: send_input -> session,
                http: [POST "/sessions/{target}/input"],
                adapter: sessions::with_advice,
            }
            WaitSessions "session.wait" -> Sessions {
                access: reads, terminals: targets, machine: custom,
                flags: [waits, has_timeout],
                tool: wait_for_idle -> session,
                http: [POST "/sessions/{target}/wait", POST "/wait/sessions"],
                adapter: sessions::wait,
            }
            ReadSession "session.read" -> Session {
                access: reads, terminals: target, machine: of_target,
                tool: read_output -> session,
                http: [GET "/sessions/{target}/output", GET "/sessions/{target}"],
                adapter: sessions::with_advice,
            }
            Answer "session.answer" -> Session {
                access: changes, terminals: target, machine: of_target,
                streams: $crate::QuestionId, flags: [resumes],
                tool: answer_question -> session,
                http: [POST "/sessions/{target}/answer"],
                adapter: sessions::with_advice,
            }
            InterruptTurn "session.interrupt" -> Session {
                access: changes, terminals: target, machine: of_target,
                tool: interrupt_session -> session,
                http: [POST "/sessions/{target}/interrupt"],
                adapter: sessions::with_advice,
            }
            ReadQueue "session.queue" -> Queue {
                access: reads, terminals: target, machine: of_target,
                tool: list_queued_prompts -> session_queue,
                http: [GET "/sessions/{target}/queue"],
            }
            CancelPrompts "session.cancel" -> Queue {
                access: changes, terminals: target, machine: of_target,
                tool: cancel_prompts -> session_queue,
                http: [POST "/sessions/{target}/cancel"],
            }
            ContinueQueue "session.continue" -> Queue {
                access: changes, terminals: target, machine: of_target,
            }
            Resume "session.resume" -> Session {
                access: changes, terminals: target, machine: custom,
                flags: [waits, has_timeout],
                tool: resume_session -> session,
                http: [POST "/sessions/{target}/resume"],
                adapter: sessions::resume,
            }
            Sleep "session.sleep" -> Session {
                access: changes, terminals: target, machine: of_target,
                tool: sleep_session -> session,
                http: [POST "/sessions/{target}/sleep"],
                adapter: sessions::with_advice,
            }
            Wake "session.wake" -> Session {
                access: changes, terminals: target, machine: of_target,
                flags: [waits, has_timeout],
                tool: wake_session -> session,
                http: [POST "/sessions/{target}/wake"],
                adapter: sessions::with_advice,
            }
            Fork "session.fork" -> Session {
                access: changes, terminals: target, machine: custom,
                flags: [waits, has_timeout],
                tool: fork_session -> session,
                http: [POST "/sessions/{target}/fork"],
                adapter: sessions::fork,
            }
            Focus "session.focus" -> Session {
                access: changes, terminals: target, machine: of_target,
                tool: focus_session -> session,
                http: [POST "/sessions/{target}/focus"],
                adapter: sessions::with_advice,
            }
            Release "session.release" -> Session {
                access: changes, terminals: target, machine: of_target,
                tool: release_session -> session,
                http: [POST "/sessions/{target}/release"],
                adapter: sessions::with_advice,
            }
            Delegate "session.delegate" -> Session {
                access: changes, terminals: target, machine: of_target,
            }
            Close "session.close" -> Session {
                access: changes, terminals: target, machine: of_target,
                tool: close_session -> session,
                http: [DELETE "/sessions/{target}"],
                adapter: sessions::with_advice,
            }
            Explain "session.explain" -> Explained {
                access: reads, terminals: target, machine: of_target,
                tool: explain_session -> session_explain,
                http: [GET "/sessions/{target}/explain"],
            }
            ListSessions "session.list" -> Listed {
                access: reads, terminals: listed, machine: custom,
                tool: list_sessions -> session_list,
                http: [GET "/sessions"],
            }
            ListTemplates "session.templates" -> Templates {
                access: reads, terminals: none, machine: of_endpoint,
                tool: list_templates -> session_templates,
                http: [GET "/templates"],
                needs_approval: false,
            }
            PlanRestore "restore.plan" -> RestorePlan {
                access: reads, terminals: listed, machine: of_endpoint,
            }

            // Moving a session. Only `Move` is for callers, and it takes the other steps.
            Move "session.move" -> Moved {
                access: changes, terminals: target, machine: local,
                flags: [waits],
                tool: move_session -> session_moved,
                http: [POST "/sessions/{target}/move"],
                adapter: sessions::move_to,
            }
            DescribeMove "move.describe" -> Departure {
                access: reads, terminals: target, machine: of_target,
            }
            ExpectMove "move.expect" -> Vec<String> {
                access: changes, terminals: none, machine: of_endpoint,
            }
            PackMove "move.pack" -> Vec<u64> {
                access: changes, terminals: target, machine: of_target,
            }
            ReadMoved "move.read" -> $crate::Bytes {
                access: reads, terminals: target, machine: of_target,
            }
            WriteMoved "move.write" -> () {
                access: changes, terminals: none, machine: of_endpoint,
                flags: [may_arrive_late],
            }
            Leave "move.leave" -> () {
                access: changes, terminals: target, machine: of_target,
            }
            Arrive "move.arrive" -> Arrival {
                access: changes, terminals: found_by_handler, machine: of_endpoint,
            }

            // Many agents at once. `AllowAlways` is no tool, because only the person sets the policy.
            ReadDigest "digest" -> $crate::digest::Digest {
                access: reads, terminals: found_by_handler, machine: custom,
                tool: read_digest -> digest,
                http: [GET "/digest"],
            }
            ReadUsage "usage" -> $crate::usage::UsageReport {
                access: reads, terminals: found_by_handler, machine: custom,
                tool: read_usage -> usage,
                http: [GET "/usage"],
                adapter: sessions::usage,
            }
            TestPolicy "policy.test" -> $crate::policy::Ruling {
                access: reads, terminals: none, machine: of_endpoint,
                tool: test_policy -> policy_test,
                http: [GET "/policy/test"],
                adapter: sessions::test_policy,
            }
            ListApprovals "policy.log" -> Many<$crate::policy::Approval> {
                access: reads, terminals: found_by_handler, machine: of_endpoint,
                tool: list_approvals -> policy_log,
                http: [GET "/policy/log"],
            }
            AllowAlways "policy.always" -> Session {
                access: changes, terminals: target, machine: of_target,
                streams: $crate::QuestionId, flags: [resumes],
            }

            // Reviewing what a session has changed.
            ListTurns "session.turns" -> Many<$crate::review::Turn> {
                access: reads, terminals: target, machine: of_target,
                tool: list_turns -> session_turns,
                http: [GET "/sessions/{target}/turns"],
            }
            DiffSession "session.diff" -> SessionDiff {
                access: reads, terminals: target, machine: of_target,
                tool: diff_session -> session_diff,
                http: [GET "/sessions/{target}/diff"],
            }
            UndoTurn "session.undo" -> One<$crate::review::Turn> {
                access: changes, terminals: target, machine: of_target,
                tool: undo_turn -> session_undone,
                http: [POST "/sessions/{target}/undo"],
            }
            MarkReviewed "review.mark" -> () {
                access: changes, terminals: target, machine: of_target,
            }
            AddComment "review.add" -> One<$crate::review::Comment> {
                access: changes, terminals: target, machine: of_target,
                tool: add_comment -> comment,
                http: [POST "/sessions/{target}/comments"],
            }
            ListComments "review.list" -> Many<$crate::review::Comment> {
                access: reads, terminals: target, machine: of_target,
                tool: list_comments -> comment_list,
                http: [GET "/sessions/{target}/comments"],
            }
            RemoveComment "review.remove" -> () {
                access: changes, terminals: target, machine: of_target,
            }
            SendComments "review.send" -> Session {
                access: changes, terminals: target, machine: of_target,
                flags: [waits, has_timeout],
                tool: send_comments -> session,
                http: [POST "/sessions/{target}/comments/send"],
                adapter: sessions::with_advice,
            }

            // Terminals and their history.
            Create "terminal.create" -> Created {
                access: changes, terminals: found_by_handler, machine: custom,
                tool: create_terminal -> terminal_created,
                http: [POST "/terminals"],
                adapter: terminals::create,
            }
            List "terminal.list" -> Listed {
                access: reads, terminals: listed, machine: custom,
                tool: list_terminals -> terminal_list,
                http: [GET "/terminals"],
            }
            Show "terminal.show" -> Shown {
                access: reads, terminals: listed, machine: of_target,
                tool: show_terminal -> terminal,
                http: [GET "/terminals/{target}"],
            }
            Locate "terminal.locate" -> Located {
                access: reads, terminals: target, machine: of_target,
            }
            Wait "terminal.wait" -> Waited {
                access: reads, terminals: targets, machine: custom,
                flags: [waits, has_timeout],
                tool: wait_terminal -> terminal_wait,
                http: [POST "/terminals/{target}/wait", POST "/wait/terminals"],
                adapter: terminals::wait,
            }
            Capture "terminal.capture" -> Captured {
                access: reads, terminals: target, machine: of_target,
                streams: String,
                tool: capture_terminal -> terminal_capture,
                http: [GET "/terminals/{target}/output"],
                adapter: terminals::capture,
            }
            Follow "terminal.follow" -> Item {
                access: reads, terminals: target, machine: of_target,
                streams: Followed, flags: [waits, resumes],
            }
            Events "terminal.events" -> () {
                access: reads, terminals: found_by_handler, machine: custom,
                streams: EventsItem, flags: [waits, has_timeout, resumes],
            }
            SendInput "terminal.send" -> InputSent {
                access: changes, terminals: target, machine: of_target,
                tool: type_in_terminal -> terminal_input_sent,
                http: [POST "/terminals/{target}/input"],
                adapter: terminals::type_in,
            }
            FeedStdin "terminal.stdin" -> () {
                access: changes, terminals: target, machine: of_target,
                flags: [waits, may_arrive_late],
            }
            StoreFile "terminal.file" -> String {
                access: changes, terminals: target, machine: of_target,
                flags: [may_arrive_late],
            }
            Interrupt "terminal.interrupt" -> () {
                access: changes, terminals: target, machine: of_target,
            }
            Restart "terminal.restart" -> Restarted {
                access: changes, terminals: target, machine: custom,
                tool: restart_terminal -> terminal_restarted,
                http: [POST "/terminals/{target}/restart"],
                adapter: terminals::restart,
            }
            Rename "terminal.rename" -> Labels {
                access: changes, terminals: target, machine: of_target,
                tool: rename_terminal -> terminal_renamed,
                http: [POST "/terminals/{target}/rename"],
            }
            Tag "terminal.tag" -> Labels {
                access: changes, terminals: target, machine: of_target,
                tool: tag_terminal -> terminal_tagged,
                http: [POST "/terminals/{target}/tags"],
            }
            WatchOutput "terminal.watch" -> WatchOutput {
                access: changes, terminals: target, machine: of_target,
                tool: watch_terminal -> terminal_watched,
                http: [POST "/terminals/{target}/watch"],
            }
            Resize "terminal.resize" -> Resized {
                access: changes, terminals: target, machine: of_target,
                tool: resize_terminal -> terminal_resized,
                http: [POST "/terminals/{target}/resize"],
            }
            Kill "terminal.kill" -> Killed {
                access: changes, terminals: selection, machine: custom,
                tool: kill_terminal -> terminal_killed,
                http: [POST "/terminals/{target}/kill", POST "/kill"],
                adapter: terminals::kill,
            }
            Remove "terminal.remove" -> Affected {
                access: changes, terminals: selection, machine: custom,
                tool: remove_terminal -> terminal_removed,
                http: [DELETE "/terminals/{target}", DELETE "/terminals"],
                adapter: terminals::remove,
            }
            Search "history.search" -> Searched {
                access: reads, terminals: selection, machine: custom,
                streams: Vec<Match>,
                tool: search_history -> history_matches,
                http: [GET "/history/search"],
                adapter: terminals::search,
            }
            ListCommands "history.commands" -> Commands {
                access: reads, terminals: target, machine: of_target,
                tool: list_commands -> history_commands,
                http: [GET "/terminals/{target}/commands"],
            }
            Prune "history.prune" -> Pruned {
                access: changes, terminals: selection, machine: custom,
            }

            // The inbox and the workbench.
            Inbox "inbox" -> InboxItems {
                access: reads_unless(dismiss), terminals: listed, machine: custom,
                tool: read_inbox -> inbox,
                http: [GET "/inbox"],
            }
            PutOff "inbox.put_off" -> InboxItem {
                access: changes, terminals: target, machine: of_target,
            }
            Watch "pool.watch" -> () {
                access: reads, terminals: listed, machine: local,
                streams: Overview,
            }
            ReadInboxText "terminal.gist" -> InboxText {
                access: reads, terminals: target, machine: of_target,
            }
            Arrange "layout.arrange" -> Layout {
                access: changes, terminals: found_by_handler, machine: local,
            }
            ReadConversation "session.conversation" -> Option<ConversationPage> {
                access: reads, terminals: target, machine: of_target,
            }
            LastFrame "terminal.frame" -> Option<Frame> {
                access: reads, terminals: target, machine: of_target,
            }
            ReadPage "scroll.read" -> Page {
                access: reads, terminals: target, machine: of_target,
            }
            FindLine "scroll.find" -> Option<u64> {
                access: reads, terminals: target, machine: of_target,
            }

            // The daemon, and the tmux commands of agent teams.
            Status "daemon.status" -> DaemonInfo {
                access: reads, terminals: none, machine: local,
                tool: check_health -> daemon_status,
                http: [GET "/health"],
                adapter: health,
                needs_approval: false,
            }
            Stop "daemon.stop" -> Killed {
                access: changes, terminals: found_by_handler, machine: local,
            }
            ReadConfig "daemon.config" -> () {
                access: reads, terminals: none, machine: local,
            }
            Examine "daemon.examine" -> Examined {
                access: reads, terminals: found_by_handler, machine: local,
            }
            Tmux "teams.tmux" -> TmuxOutput {
                access: changes, terminals: found_by_handler, machine: local,
            }

            // Endpoints and phones.
            AddEndpoint "endpoint.add" -> Endpoint {
                access: changes, terminals: none, machine: local,
            }
            RemoveEndpoint "endpoint.remove" -> () {
                access: changes, terminals: none, machine: local,
            }
            ListEndpoints "endpoint.list" -> Vec<Endpoint> {
                access: reads, terminals: none, machine: local,
            }
            TestEndpoint "endpoint.test" -> Tested {
                access: changes, terminals: none, machine: local,
            }
            SetForward "endpoint.forward" -> Endpoint {
                access: changes, terminals: none, machine: local,
            }
            Relay "endpoint.relay" -> () {
                access: changes, terminals: found_by_handler, machine: custom,
            }
            CreatePairing "pair.create" -> Timestamp {
                access: changes, terminals: none, machine: local,
            }
            Redeem "pair.redeem" -> Option<Device> {
                access: changes, terminals: none, machine: local,
            }
            Admit "pair.admit" -> Option<Device> {
                access: changes, terminals: none, machine: local,
            }
            ListDevices "pair.list" -> Vec<Device> {
                access: reads, terminals: none, machine: local,
            }
            Revoke "pair.revoke" -> Vec<Device> {
                access: changes, terminals: none, machine: local,
            }
            UntilRevoked "pair.wait" -> () {
                access: reads, terminals: none, machine: local,
            }
            SetPush "pair.push" -> () {
                access: changes, terminals: none, machine: local,
            }

            // Projects. `TrustProject` is no tool, because only the person may trust one.
            ListProjects "project.list" -> Many<ProjectItem> {
                access: reads, terminals: none, machine: of_endpoint,
                tool: list_projects -> project_list,
                http: [GET "/projects"],
                needs_approval: false,
            }
            AddProject "project.add" -> One<ProjectItem> {
                access: changes, terminals: none, machine: of_project,
                tool: add_project -> project,
                http: [POST "/projects"],
                adapter: projects::in_project,
            }
            ShowProject "project.show" -> ProjectView {
                access: reads, terminals: listed, machine: of_project,
                tool: show_project -> project,
                http: [GET "/projects/{project}"],
                adapter: projects::in_project,
            }
            RemoveProject "project.remove" -> One<ProjectItem> {
                access: changes, terminals: none, machine: of_project,
                tool: remove_project -> project_removed,
                http: [DELETE "/projects/{project}"],
                adapter: projects::in_project,
            }
            SyncProject "project.sync" -> Synced {
                access: changes, terminals: none, machine: of_project,
                tool: sync_project -> project_synced,
                http: [POST "/projects/{project}/sync"],
                adapter: projects::in_project,
            }
            TrustProject "project.trust" -> Trusted {
                access: changes, terminals: none, machine: of_project,
            }
            ShowBoard "board.show" -> Many<Card> {
                access: reads, terminals: listed, machine: of_project,
                tool: show_board -> board,
                http: [GET "/board"],
                adapter: projects::in_project,
            }
            OpenCard "board.open" -> One<Card> {
                access: changes, terminals: found_by_handler, machine: of_project,
                tool: open_card -> card,
                http: [POST "/board/{id}/open"],
                adapter: projects::in_project,
            }
            SetAutoResume "epic.auto_resume" -> One<Card> {
                access: changes, terminals: found_by_handler, machine: of_project,
                tool: set_auto_resume -> card,
                http: [POST "/board/{id}/auto-resume"],
                adapter: projects::in_project,
            }
            AwaitPlans "plans.await" -> u64 {
                access: reads, terminals: none, machine: of_endpoint,
            }
            CreateEpic "epic.create" -> One<EpicItem> {
                access: changes, terminals: none, machine: of_project,
                tool: create_epic -> epic,
                http: [POST "/epics"],
                adapter: projects::in_project,
            }
            ListEpics "epic.list" -> Many<EpicItem> {
                access: reads, terminals: none, machine: of_project,
                tool: list_epics -> epic_list,
                http: [GET "/epics"],
                adapter: projects::in_project,
                needs_approval: false,
            }
            ShowEpic "epic.show" -> One<EpicItem> {
                access: reads, terminals: none, machine: of_project,
                tool: show_epic -> epic,
                http: [GET "/epics/{id}"],
                adapter: projects::in_project,
                needs_approval: false,
            }
            EditEpic "epic.edit" -> One<EpicItem> {
                access: changes, terminals: none, machine: of_project,
                tool: edit_epic -> epic,
                http: [POST "/epics/{id}"],
                adapter: projects::in_project,
            }
            AssignEpic "epic.assign" -> One<EpicItem> {
                access: changes, terminals: found_by_handler, machine: of_project,
                tool: assign_epic -> epic,
                http: [POST "/epics/{id}/assign"],
                adapter: projects::in_project,
            }
            SetEpicStatus "epic.status" -> One<EpicItem> {
                access: changes, terminals: none, machine: of_project,
                tool: set_epic_status -> epic,
                http: [POST "/epics/{id}/status"],
                adapter: projects::in_project,
            }
            ReopenEpic "epic.reopen" -> One<EpicItem> {
                access: changes, terminals: none, machine: of_project,
                tool: reopen_epic -> epic,
                http: [POST "/epics/{id}/reopen"],
                adapter: projects::in_project,
            }
            CancelEpic "epic.cancel" -> One<EpicItem> {
                access: changes, terminals: found_by_handler, machine: of_project,
                tool: cancel_epic -> epic,
                http: [POST "/epics/{id}/cancel"],
                adapter: projects::in_project,
            }
            RemoveEpic "epic.remove" -> One<EpicItem> {
                access: changes, terminals: found_by_handler, machine: of_project,
                tool: remove_epic -> epic_removed,
                http: [DELETE "/epics/{id}"],
                adapter: projects::in_project,
            }
            RunEpics "epic.run" -> Many<EpicItem> {
                access: changes, terminals: none, machine: of_project,
                tool: run_epics -> epic_list,
                http: [POST "/run/epics"],
                adapter: projects::in_project,
            }
            WaitEpics "epic.wait" -> AwaitedEpics {
                access: reads, terminals: none, machine: of_project,
                flags: [waits, has_timeout],
                tool: wait_epics -> epic_wait,
                http: [GET "/wait/epics"],
                adapter: projects::in_project,
                needs_approval: false,
            }
            CreateWorktree "worktree.create" -> One<Worktree> {
                access: changes, terminals: none, machine: of_project,
                tool: create_worktree -> worktree,
                http: [POST "/worktrees"],
                adapter: projects::in_project,
            }
            ListWorktrees "worktree.list" -> Many<Worktree> {
                access: reads, terminals: none, machine: of_project,
                tool: list_worktrees -> worktree_list,
                http: [GET "/worktrees"],
                adapter: projects::in_project,
                needs_approval: false,
            }
            DiffWorktree "worktree.diff" -> Difference {
                access: reads, terminals: none, machine: of_project,
                tool: diff_worktree -> worktree_diff,
                http: [GET "/worktrees/{name}/diff"],
                adapter: projects::in_project,
                needs_approval: false,
            }
            LandWorktree "worktree.land" -> Landed {
                access: changes, terminals: found_by_handler, machine: of_project,
                tool: land_worktree -> worktree_landed,
                http: [POST "/worktrees/{name}/land"],
                adapter: projects::in_project,
            }
            UpdateWorktree "worktree.update" -> One<Worktree> {
                access: changes, terminals: found_by_handler, machine: of_project,
                tool: update_worktree -> worktree,
                http: [POST "/worktrees/{name}/update"],
                adapter: projects::in_project,
            }
            OpenPullRequest "worktree.pr" -> One<Worktree> {
                access: changes, terminals: none, machine: of_project,
                tool: open_pull_request -> worktree,
                http: [POST "/worktrees/{name}/pull-request"],
                adapter: projects::in_project,
            }
            ShowPullRequest "worktree.show_pr" -> Reviewed {
                access: reads, terminals: none, machine: of_project,
                tool: show_pull_request -> pull_request,
                http: [GET "/worktrees/{name}/pull-request"],
                adapter: projects::in_project,
            }
            SendFeedback "worktree.send_feedback" -> Reviewed {
                access: changes, terminals: found_by_handler, machine: of_project,
                tool: send_feedback -> feedback_sent,
                http: [POST "/worktrees/{name}/pull-request/send"],
                adapter: projects::in_project,
            }
            RemoveWorktrees "worktree.remove" -> Many<Worktree> {
                access: changes, terminals: none, machine: of_project,
                tool: remove_worktrees -> worktree_removed,
                http: [DELETE "/worktrees"],
                adapter: projects::in_project,
            }
            RestoreWorktree "worktree.restore" -> One<Worktree> {
                access: changes, terminals: none, machine: of_project,
                tool: restore_worktree -> worktree,
                http: [POST "/worktrees/{name}/restore"],
                adapter: projects::in_project,
            }
            ListGuides "guide.list" -> Many<Guide> {
                access: reads, terminals: none, machine: of_project,
                tool: list_guides -> guide_list,
                http: [GET "/guides"],
                adapter: projects::in_project,
                needs_approval: false,
            }
            EditGuide "guide.edit" -> EditedGuide {
                access: changes, terminals: none, machine: of_project,
                tool: edit_guide -> guide,
                http: [POST "/guides"],
                adapter: projects::in_project,
            }
            ImportSkill "skill.import" -> One<Guide> {
                access: changes, terminals: none, machine: of_project,
                tool: import_skill -> skill,
                http: [POST "/skills"],
                adapter: projects::in_project,
            }
        }
    };
}
