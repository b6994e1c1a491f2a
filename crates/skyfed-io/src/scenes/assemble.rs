//! Turns one scene's frames into agents, with their paths and sensors.

use std::collections::BTreeMap;

use skyfed_core::Fix;

use super::folder::Folder;
use super::records::{Feed, Recording};
use super::{Agent, Scene, Sensor, V2X_SIM_FRAME_S};
use crate::InputError;

const MICROSECOND_S: f64 = 1e-6;
/// No camera, lidar or radar is this quick, and poses this close would give speeds of noise.
const SHORTEST_STEP_S: f64 = 1e-3;
const RGB_PIXEL_BYTES: f64 = 3.0;
const ROADSIDE_AGENT: u32 = 0;

/// `None` if no agent has a pose.
pub(super) fn scene(recording: Recording, folder: &Folder) -> Result<Option<Scene>, InputError> {
    let Recording { name, mut feeds } = recording;
    let is_v2x_sim = feeds.keys().any(|channel| agent_number(channel).is_some());
    // Among numbered agents, a channel without a number is nobody's.
    feeds.retain(|channel, _| agent_number(channel).is_some() == is_v2x_sim);
    for feed in feeds.values_mut() {
        feed.frames.sort_by(|a, b| a.timestamp.total_cmp(&b.timestamp));
        feed.frames.dedup_by_key(|frame| frame.timestamp);
    }
    let Some(tick_s) = tick_s(&feeds, is_v2x_sim) else {
        return Err(InputError::new(
            &folder.table("sample_data"),
            format!("in scene {name:?}, every sensor would take over 1,000 frames a second"),
            "write timestamps in microseconds",
        ));
    };
    let timestamps = || feeds.values().flat_map(|feed| &feed.frames).map(|frame| frame.timestamp);
    let clock = Clock { start: timestamps().fold(f64::INFINITY, f64::min), tick_s };
    let duration_s = timestamps().map(|timestamp| clock.time_s(timestamp)).fold(0.0, f64::max);

    let mut by_agent: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (channel, feed) in &feeds {
        by_agent.entry(agent_number(channel)).or_default().push((channel.as_str(), feed));
    }
    let agents = by_agent.into_iter().map(|(number, feeds)| Agent {
        name: number.map_or("ego".to_owned(), |number| format!("agent_{number}")),
        is_roadside: number == Some(ROADSIDE_AGENT),
        path: path(&feeds, clock),
        sensors: feeds.iter().map(|(channel, feed)| sensor(channel, feed, clock, folder)).collect(),
    });
    let agents: Vec<_> = agents.filter(|agent| !agent.path.is_empty()).collect();
    Ok((!agents.is_empty()).then_some(Scene { name, duration_s, agents }))
}

/// The first number after `_id_`: `CAM_id_0_3` is the roadside unit's fourth camera.
fn agent_number(channel: &str) -> Option<u32> {
    channel.split_once("_id_")?.1.split('_').next()?.parse().ok()
}

#[derive(Clone, Copy)]
struct Clock {
    start: f64,
    tick_s: f64,
}

impl Clock {
    fn time_s(self, timestamp: f64) -> f64 {
        (timestamp - self.start) * self.tick_s
    }
}

/// What timestamps count: microseconds, or in V2X-Sim frames (its maintainers print a
/// pose with the timestamp 6). `None` if they can be neither.
fn tick_s(feeds: &BTreeMap<String, Feed>, is_v2x_sim: bool) -> Option<f64> {
    let steps = || {
        let pairs = feeds.values().flat_map(|feed| feed.frames.windows(2));
        pairs.map(|pair| pair[1].timestamp - pair[0].timestamp)
    };
    if steps().next().is_none() || steps().any(|step| step * MICROSECOND_S >= SHORTEST_STEP_S) {
        return Some(MICROSECOND_S);
    }
    (is_v2x_sim && steps().reduce(f64::min) == Some(1.0)).then_some(V2X_SIM_FRAME_S)
}

/// The poses of all the agent's frames. Of those at one time, the top lidar's is kept.
fn path(feeds: &[(&str, &Feed)], clock: Clock) -> Vec<Fix> {
    let mut feeds = feeds.to_vec();
    feeds.sort_by_key(|(channel, _)| !channel.starts_with("LIDAR_TOP"));
    let frames = feeds.iter().flat_map(|(_, feed)| &feed.frames);
    let fixes = frames.filter_map(|frame| {
        Some(Fix { time_s: clock.time_s(frame.timestamp), position: frame.position? })
    });
    let mut path: Vec<_> = fixes.collect();
    path.sort_by(|a, b| a.time_s.total_cmp(&b.time_s));
    path.dedup_by(|next, kept| next.time_s - kept.time_s < SHORTEST_STEP_S);
    path.shrink_to_fit();
    path
}

fn sensor(channel: &str, feed: &Feed, clock: Clock, folder: &Folder) -> Sensor {
    let steps = feed.frames.len() - 1;
    let span_s = (feed.frames[steps].timestamp - feed.frames[0].timestamp) * clock.tick_s;
    let sizes: Vec<_> = feed.first_files.iter().flat_map(|name| folder.file_bytes(name)).collect();
    let frame_bytes = if sizes.is_empty() {
        feed.pixels.filter(|_| feed.modality == "camera").map(|pixels| pixels * RGB_PIXEL_BYTES)
    } else {
        Some(sizes.iter().map(|&bytes| bytes as f64).sum::<f64>() / sizes.len() as f64)
    };
    Sensor {
        channel: channel.to_owned(),
        modality: feed.modality.clone(),
        frames: feed.frames.len(),
        frames_per_s: (span_s >= SHORTEST_STEP_S).then(|| steps as f64 / span_s),
        frame_bytes,
    }
}
