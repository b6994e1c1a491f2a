//! ns-2 movement files: each node's start, and orders to head somewhere at a speed.

use std::collections::BTreeMap;
use std::io::BufRead;
use std::path::Path;

use skyfed_core::{Fix, Point, Velocity};

use super::spells::Gaps;
use super::tracks::{Manner, Tracks};
use super::{Options, Reading};
use crate::Account;
use crate::input::{self, FARTHEST_M, Fault, InputError, quoted};
use crate::limits::{Records, Room};
use crate::log::LATEST_S;

/// A jump takes this long, which keeps the spells apart.
const JUMP_S: f64 = 1e-3;

#[derive(Clone, Copy)]
enum Order {
    Head { to: Point, speed_mps: f64 },
    Jump { axis: usize, to_m: f64 },
}

#[derive(Default)]
struct Node {
    start: [Option<f64>; 2],
    orders: Vec<(f64, Order)>,
}

struct Script {
    nodes: BTreeMap<u64, Node>,
    account: Account,
    room: Room,
}

pub(super) fn read(path: &Path, options: &Options) -> Result<Reading, InputError> {
    let mut script = Script {
        nodes: BTreeMap::new(),
        account: Account::of("ns-2 movements"),
        room: Room::new("use a part of it"),
    };
    let (mut text, mut line) = (input::open_records(path)?, Vec::new());
    loop {
        line.clear();
        text.get_mut().start_record();
        text.read_until(b'\n', &mut line).map_err(|error| InputError::unreadable(path, &error))?;
        if line.is_empty() {
            return script.play(options).map_err(|fault| fault.in_file(path));
        }
        script.take(&String::from_utf8_lossy(&line)).map_err(|fault| {
            fault.in_file(path).at_line(Records::line(&text) - u64::from(line.ends_with(b"\n")))
        })?;
    }
}

impl Script {
    fn take(&mut self, line: &str) -> Result<(), Fault> {
        let command = line.split('#').next().unwrap_or_default();
        let is_space =
            |letter: char| letter.is_whitespace() || matches!(letter, '"' | ';' | '\u{feff}');
        let (mut words, mut count) = ([""; 9], 0);
        for (slot, word) in
            words.iter_mut().zip(command.split(is_space).filter(|word| !word.is_empty()))
        {
            (*slot, count) = (word, count + 1);
        }
        if !command.contains("$node_") {
            self.account.leave_out(usize::from(count > 0), "commands that move no node");
            return Ok(());
        }
        let unknown = || {
            let remedy = "write $node_(0) set X_ 10, or $ns_ at 2 \"$node_(0) setdest 20 30 5\"";
            Fault::new(format!("{} is no whole movement command", quoted(line.trim())), remedy)
        };
        let number = |word: &str, most: f64| {
            word.parse().ok().filter(|it: &f64| it.abs() <= most).ok_or_else(unknown)
        };
        let (time_s, words) = match &words[..count] {
            ["$ns_" | "$ns", "at", time, rest @ ..] if command.matches('"').count() == 2 => {
                (Some(number(time, LATEST_S)?), rest)
            }
            words => (None, words),
        };
        let [node, words @ ..] = words else { return Err(unknown()) };
        let id = node
            .trim_start_matches('\\')
            .strip_prefix("$node_(")
            .and_then(|id| id.strip_suffix(')')?.parse().ok());
        let order = match *words {
            ["set", "Z_", _] => return Ok(()),
            ["set", axis @ ("X_" | "Y_"), to] => {
                Order::Jump { axis: usize::from(axis == "Y_"), to_m: number(to, FARTHEST_M)? }
            }
            ["setdest", x, y, speed] if !speed.starts_with('-') => {
                let to = Point::new(number(x, FARTHEST_M)?, number(y, FARTHEST_M)?);
                Order::Head { to, speed_mps: number(speed, FARTHEST_M)? }
            }
            _ => return Err(unknown()),
        };
        self.room.take(size_of::<(f64, Order)>() + size_of::<Node>())?;
        let node = self.nodes.entry(id.ok_or_else(unknown)?).or_default();
        match (time_s, order) {
            (None, Order::Jump { axis, to_m }) => node.start[axis] = Some(to_m),
            _ => node.orders.push((time_s.unwrap_or(0.0).max(0.0), order)),
        }
        Ok(())
    }

    fn play(mut self, options: &Options) -> Result<Reading, Fault> {
        if self.nodes.is_empty() {
            return Err(Fault::new(
                "it has no movement commands",
                "put each on a line of its own, outside any comment",
            ));
        }
        let mut starts = Vec::new();
        for (id, node) in &mut self.nodes {
            node.orders.sort_by(|a, b| a.0.total_cmp(&b.0));
            let [Some(x), Some(y)] = node.start else {
                let remedy = format!("add $node_({id}) set X_ and set Y_");
                return Err(Fault::new(format!("node {id} has no starting position"), remedy));
            };
            starts.push(Point::new(x, y));
        }
        let nodes = || {
            self.nodes.iter().zip(&starts).map(|((id, node), &start)| (id.to_string(), node, start))
        };
        let mut tracks = Tracks::new(options)?;
        if nodes().all(|(_, node, start)| node.is_sampled(start)) {
            for (name, node, _) in nodes() {
                for &(time_s, order) in &node.orders {
                    let Order::Head { to: position, .. } = order else { continue };
                    tracks.step(time_s)?;
                    tracks.place(&name, Fix { time_s, position })?;
                }
            }
            self.account.note("as SUMO exports it, each setdest is a position already reached, and a node exists from its first to its last");
            return tracks.finish(Manner::exact(Gaps::SkippedSteps), self.account);
        }
        let mut paths: Vec<_> =
            nodes().map(|(name, node, start)| (name, node.spells(start))).collect();
        let last_orders_s = self.nodes.values().filter_map(|node| Some(node.orders.last()?.0));
        let last_moves_s =
            paths.iter().filter_map(|(_, spells)| Some(spells.last()?.last()?.time_s));
        let end_s = last_orders_s.chain(last_moves_s).fold(0.0, f64::max);
        if end_s == 0.0 {
            return Err(Fault::new(
                "no node ever moves",
                "give nodes that stand still in fleet.devices",
            ));
        }
        for (name, spells) in &mut paths {
            if let Some(spell) = spells.last_mut() {
                stay_until(spell, end_s);
            }
            spells.iter().try_for_each(|spell| tracks.place_spell(name, spell))?;
        }
        tracks.finish(Manner::exact(Gaps::Marked), self.account)
    }
}

impl Node {
    /// SUMO's exporter first sends a node to where it already is, and then gives an order each step.
    fn is_sampled(&self, start: Point) -> bool {
        let steps_s: Vec<f64> = self.orders.windows(2).map(|pair| pair[1].0 - pair[0].0).collect();
        let shortest_s = steps_s.iter().copied().fold(f64::INFINITY, f64::min);
        let even = steps_s.iter().filter(|&&step_s| step_s < 1.001 * shortest_s).count();
        // A step takes it about as far as its speed then says; an order's speed is for what follows.
        let is_reached = |pair: &[(f64, Order)]| match *pair {
            [(from_s, Order::Head { to: from, .. }), (to_s, Order::Head { to, speed_mps })] => {
                (from.distance_m(to) / (to_s - from_s) - speed_mps).abs() <= 3.0 + 0.2 * speed_mps
            }
            _ => false,
        };
        let reached = self.orders.windows(2).filter(|pair| is_reached(pair)).count();
        matches!(self.orders.first(), Some((_, Order::Head { to, .. })) if *to == start)
            && 2 * even.min(reached) >= steps_s.len()
    }

    /// It exists from time 0. It stops on arrival, and a later order overrides from wherever it is.
    fn spells(&self, start: Point) -> Vec<Vec<Fix>> {
        let (mut spells, mut spell) = (Vec::new(), vec![Fix { time_s: 0.0, position: start }]);
        for (index, &(time_s, order)) in self.orders.iter().enumerate() {
            let mut here = spell[spell.len() - 1].position;
            match order {
                Order::Jump { axis, to_m } => {
                    stay_until(&mut spell, time_s);
                    *[&mut here.x_m, &mut here.y_m][axis] = to_m;
                    let landing = Fix {
                        time_s: time_s.max(spell[spell.len() - 1].time_s) + JUMP_S,
                        position: here,
                    };
                    spells.push(std::mem::replace(&mut spell, vec![landing]));
                }
                Order::Head { to, speed_mps } => {
                    stay_until(&mut spell, time_s);
                    let time_s = spell[spell.len() - 1].time_s;
                    let needed_s = here.distance_m(to) / speed_mps;
                    let until_s = self
                        .orders
                        .get(index + 1)
                        .map_or(LATEST_S, |next| next.0)
                        .min(time_s + needed_s);
                    if needed_s.is_finite() && until_s > time_s {
                        let position =
                            here.moved(Velocity::between(here, to, needed_s), until_s - time_s);
                        spell.push(Fix { time_s: until_s, position });
                    }
                }
            }
        }
        spells.retain(|spell| spell.len() > 1);
        spells.push(spell);
        spells
    }
}

fn stay_until(spell: &mut Vec<Fix>, time_s: f64) {
    if let Some(&last) = spell.last().filter(|last| last.time_s < time_s) {
        spell.push(Fix { time_s, ..last });
    }
}
