use approx::assert_relative_eq;
use skyfed_control::allocation::Job;
use skyfed_control::scheduler::Equalise;
use skyfed_control::selector::{ByReputation, RandomChoice};
use skyfed_core::plugin::{Scheduler, Selector};
use skyfed_core::{
    BandwidthSplit, Candidate, ChannelEstimate, History, Observation, Point, Seed, Uav, UavId,
    VehicleId, Velocity,
};

use crate::allocation::{job, terms};

pub fn observe(jobs: &[Job]) -> Observation {
    let terms = terms(BandwidthSplit::Equal, 5.0);
    let candidate = |(job, id): (&Job, u32)| Candidate {
        id: VehicleId(id),
        position: Point::default(),
        velocity: Velocity::default(),
        device: job.device,
        task: job.task,
        estimate: ChannelEstimate {
            gain: job.gain,
            mean_gain: job.gain,
            line_of_sight: true,
            age_s: 0.0,
        },
        download_s: job.start_s,
        downlink_noise_w_per_hz: terms.noise_w_per_hz,
        battery: 1.0,
        history: History::default(),
    };
    Observation {
        vacancies: None,
        round: 1,
        time_s: 0.0,
        loss: 1.0,
        uav: Uav {
            id: UavId(0),
            position: Point::default(),
            altitude_m: 100.0,
            radius_m: 500.0,
            roadside: false,
        },
        terms,
        vehicles: jobs.iter().zip(0..).map(candidate).collect(),
    }
}

fn pick_rates(selector: &mut dyn Selector, mut in_range: Observation) -> Vec<f64> {
    let mut rates = vec![0.0; in_range.vehicles.len()];
    for round in 1..=20_000 {
        in_range.round = round;
        for id in selector.select(&in_range).unwrap() {
            rates[id.index()] += 1.0 / 20_000.0;
        }
    }
    rates
}

#[test]
fn equalise_finishes_with_the_straggler_that_can_make_it() {
    let jobs = [job(1e9, 1.0, -90.0), job(2e9, 1.0, -90.0), job(9e9, 1.0, -90.0)];
    let allocations = Equalise.schedule(&observe(&jobs)).unwrap();
    for (allocation, (share, at_risk)) in
        allocations.iter().zip([(0.5, false), (1.0, false), (1.0, true)])
    {
        assert_relative_eq!(allocation.cpu_share, share, max_relative = 1e-9);
        assert_eq!((allocation.power_share, allocation.at_risk), (1.0, at_risk));
    }
}

#[test]
fn random_selection_is_uniform() {
    let in_range = observe(&[job(1e9, 1e6, -90.0); 10]);
    for rate in pick_rates(&mut RandomChoice::new(3, Seed::new(0)), in_range.clone()) {
        assert!((rate - 0.3).abs() < 0.012, "{rate}");
    }
    assert_eq!(RandomChoice::new(30, Seed::new(0)).select(&in_range).unwrap().len(), 10);
}

#[test]
fn a_bad_link_costs_a_vehicle_less_than_dishonesty() {
    let mut in_range = observe(&[job(1e9, 1e6, -90.0); 3]);
    let history = |delivered, score| History {
        selected: 3,
        delivered,
        reputation: Some(score),
        ..History::default()
    };
    in_range.vehicles[0].history = history(3, 0.9);
    in_range.vehicles[1].history = history(0, 0.9);
    in_range.vehicles[2].history = history(3, 0.1);
    let rates = pick_rates(&mut ByReputation::new(1, Seed::new(0)), in_range);
    for (rate, weight) in rates.iter().zip([1.25, 0.5, 0.025]) {
        assert!((rate - weight / 1.775).abs() < 0.01, "{rates:?}");
    }
}
