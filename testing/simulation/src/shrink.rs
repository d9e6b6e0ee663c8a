//! Making a failing scenario as small as it gets while it breaks the same promise.

use crate::scenario::{AgentKind, Happening, Scenario, TurnEnd, TurnPlan};
use crate::world::World;

pub fn shrink(mut scenario: Scenario) -> Scenario {
    let promise_of = |scenario: &Scenario| World::run(scenario).err().map(|broken| broken.promise);
    let promise = promise_of(&scenario);
    while let Some(smaller) = simpler(&scenario).into_iter().find(|own| promise_of(own) == promise)
    {
        scenario = smaller;
    }
    scenario
}

/// Each scenario that is one step simpler.
fn simpler(scenario: &Scenario) -> Vec<Scenario> {
    let mut all = Vec::new();
    let mut add = |change: &dyn Fn(&mut Scenario)| {
        let mut changed = scenario.clone();
        change(&mut changed);
        if changed != *scenario {
            all.push(changed);
        }
    };
    for (index, (_, happening)) in scenario.happenings.iter().enumerate() {
        add(&|own| _ = own.happenings.remove(index));
        // The later ones keep their times.
        add(&|own| {
            let (gap, _) = own.happenings.remove(index);
            if let Some((next_gap, _)) = own.happenings.get_mut(index) {
                *next_gap += gap;
            }
        });
        for plainer in simpler_happenings(*happening) {
            add(&|own| own.happenings[index].1 = plainer);
        }
    }
    add(&|own| own.delays = 0);
    let kind = scenario.agent;
    for agent in [
        AgentKind { lacks_hooks: false, ..kind },
        AgentKind { has_osc: false, ..kind },
        AgentKind { ignores_quick_enter: false, ..kind },
        AgentKind { restores_prompt: false, ..kind },
    ] {
        add(&|own| own.agent = agent);
    }
    all
}

fn simpler_happenings(happening: Happening) -> Vec<Happening> {
    let plans = |plan: TurnPlan| {
        [
            TurnPlan { silence: 0, ..plan },
            TurnPlan { work: TurnPlan::PLAIN.work, ..plan },
            TurnPlan { asks: false, ..plan },
            TurnPlan { end: TurnEnd::Reply, ..plan },
        ]
    };
    match happening {
        Happening::Send(plan) => plans(plan).map(Happening::Send).into(),
        Happening::PersonPrompts(plan) => plans(plan).map(Happening::PersonPrompts).into(),
        _ => Vec::new(),
    }
}
