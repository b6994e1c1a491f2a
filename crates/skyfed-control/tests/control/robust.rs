use rand::RngExt;
use skyfed_control::allocation::{Job, solve};
use skyfed_control::scheduler::Robust;
use skyfed_core::plugin::Scheduler;
use skyfed_core::{
    Allocation, BandwidthSplit, Candidate, ChannelEstimate, CostWeights, Db, History, Observation,
    Point, RoundTerms, Seed, Stream, Uav, UavId, VehicleId, Velocity, gain_for_rate,
};
use skyfed_world::channel::{Blockage, ChannelSettings, Fading};
use skyfed_world::traffic::MobilitySettings;

use crate::allocation::{job, terms};

const UAV: Uav = Uav {
    id: UavId(0),
    position: Point::new(0.0, 0.0),
    altitude_m: 100.0,
    radius_m: 500.0,
    roadside: false,
};

fn parked(terms: RoundTerms, jobs: &[Job]) -> Observation {
    let mut seen = Observation {
        round: 1,
        time_s: 0.0,
        loss: 1.0,
        vacancies: None,
        uav: UAV,
        terms,
        vehicles: Vec::new(),
    };
    for &Job { device, task, gain, start_s, .. } in jobs {
        let estimate = ChannelEstimate { gain, mean_gain: gain, line_of_sight: true, age_s: 0.1 };
        seen.vehicles.push(Candidate {
            id: VehicleId(seen.vehicles.len() as u32),
            position: UAV.position,
            velocity: Velocity::default(),
            history: History::default(),
            downlink_noise_w_per_hz: terms.noise_w_per_hz,
            battery: 1.0,
            download_s: start_s,
            device,
            task,
            estimate,
        });
    }
    seen
}

/// Nothing but Rayleigh fading, if that.
fn open_field(fading: Fading) -> ChannelSettings {
    let (blockage, shadowing_db) = (Blockage::None, Db(0.0));
    ChannelSettings { fading, blockage, shadowing_db, rician_factor: 0.0, ..Default::default() }
}

/// For an open field where nobody pulls away.
fn robust_in(fading: Fading, bound: f64) -> Robust {
    let mobility = MobilitySettings { speed_kmh: 0.0, ..Default::default() };
    Robust::new(&open_field(fading), &mobility, 2.0, bound)
}

/// Vehicles that have driven to the first zero of J0 since their pilots, which then say nothing.
fn forgetful(terms: RoundTerms, jobs: &[Job]) -> Observation {
    let mut seen = parked(terms, jobs);
    seen.uav.radius_m = 1e6;
    let x_mps = 0.382_74 * open_field(Fading::Block).wavelength_m() / 0.1;
    seen.vehicles.iter_mut().for_each(|vehicle| vehicle.velocity.x_mps = x_mps);
    seen
}

fn some_jobs(stream: &mut Stream, gains_db: std::ops::Range<f64>) -> Vec<Job> {
    let draw = |_| {
        let (cycles, bits) = (stream.random_range(1e7..1e9), stream.random_range(1e5..4e6));
        job(cycles, bits, stream.random_range(gains_db.clone()))
    };
    (0..6).map(draw).collect()
}

/// The closed form under block Rayleigh fading.
fn arrived_by(time_s: f64, job: &Job, allocation: &Allocation, terms: &RoundTerms) -> f64 {
    let upload_s = time_s - job.device.compute_s(job.task.cycles, allocation.cpu_share);
    let (hz, power_w) = (allocation.bandwidth_hz, allocation.power_share * job.device.max_power_w);
    let needed =
        gain_for_rate(job.task.bits / upload_s.max(0.0), hz, power_w, terms.noise_w_per_hz);
    (-needed / job.gain).exp()
}

/// The resource cost's true mean under block Rayleigh fading, by quadrature.
fn expected_cost(terms: &RoundTerms, jobs: &[Job], allocations: &[Allocation]) -> f64 {
    const STEPS: usize = 500;
    let step_s = terms.deadline_s / STEPS as f64;
    let (mut all_arrived, mut cost) = ([1.0; STEPS], 0.0);
    for (job, allocation) in jobs.iter().zip(allocations) {
        let mut on_air_s = -job.device.compute_s(job.task.cycles, allocation.cpu_share);
        for (step, all) in all_arrived.iter_mut().enumerate() {
            let arrived = arrived_by((step as f64 + 0.5) * step_s, job, allocation, terms);
            (*all, on_air_s) = (*all * arrived, on_air_s + (1.0 - arrived) * step_s);
        }
        let energy_j = job.device.compute_energy_j(job.task.cycles, allocation.cpu_share)
            + allocation.power_share * job.device.max_power_w * on_air_s;
        let lost = 1.0 - arrived_by(terms.deadline_s, job, allocation, terms);
        cost += terms.weights.energy * energy_j
            + lost * terms.weights.loss_charge(&job.device, &job.task, terms.deadline_s);
    }
    cost + terms.weights.latency * all_arrived.iter().map(|all| (1.0 - all) * step_s).sum::<f64>()
}

#[test]
fn with_nothing_uncertain_it_finds_the_exact_optimum() {
    for case in 0..120_u64 {
        let split = [BandwidthSplit::Equal, BandwidthSplit::Joint][case as usize % 2];
        let fading = [Fading::None, Fading::Block, Fading::Doppler][case as usize % 3];
        // With time free, the optimum ends on the deadline.
        let weights =
            CostWeights { energy: 1.0, latency: [0.0, 0.1, 0.2, 1.0, 5.0][case as usize % 5] };
        let terms = RoundTerms { weights, ..terms(split, 5.0) };
        let jobs = some_jobs(&mut Seed::new(case).stream(), -125.0..-90.0);
        let mut robust = robust_in(fading, 0.05);
        let (mut energy_j, mut latency_s) = (0.0, 0.0_f64);
        for (job, given) in jobs.iter().zip(robust.schedule(&parked(terms, &jobs)).unwrap()) {
            let power_w = given.power_share * job.device.max_power_w;
            let upload_s = job.upload_s(power_w, given.bandwidth_hz, &terms);
            energy_j +=
                job.device.compute_energy_j(job.task.cycles, given.cpu_share) + power_w * upload_s;
            latency_s =
                latency_s.max(job.device.compute_s(job.task.cycles, given.cpu_share) + upload_s);
        }
        let excess = weights.cost(energy_j, latency_s) / solve(&terms, &jobs).unwrap().cost - 1.0;
        assert!(latency_s <= 5.0 && excess < 1e-3, "case {case}: {latency_s} s, {excess}");
    }
}

#[test]
fn the_risk_under_rayleigh_fading_is_the_closed_form() {
    let weights = CostWeights { energy: 1.0, latency: 0.0 };
    let terms = RoundTerms { weights, ..terms(BandwidthSplit::Equal, 5.0) };
    for bound in [0.01, 0.05, 0.1] {
        let robust = robust_in(Fading::Block, bound);
        let (mut binding, mut at_risk) = (Vec::new(), 0);
        for case in 0..100 {
            let jobs = some_jobs(&mut Seed::new(case).stream(), -135.0..-110.0);
            let seen = Observation { round: case as u32, ..forgetful(terms, &jobs) };
            for (job, promise) in jobs.iter().zip(robust.plan(&seen)) {
                let given = promise.allocation;
                let lost = 1.0 - arrived_by(5.0, job, &given, &terms);
                if given.at_risk {
                    assert!(
                        given.cpu_share == 1.0 && given.power_share == 1.0 && lost > 0.8 * bound
                    );
                    at_risk += 1;
                } else {
                    assert!(lost < 1.2 * bound, "{lost} for {bound}");
                }
                binding.extend(promise.binds.then_some(lost / bound));
            }
        }
        let used = binding.iter().sum::<f64>() / binding.len() as f64;
        assert!(at_risk > 20 && binding.len() > 10, "{at_risk} {}", binding.len());
        assert!((0.85..1.05).contains(&used), "{used} of {bound}");
    }
}

#[test]
fn a_search_on_the_true_expected_cost_gains_little() {
    let mut robust = robust_in(Fading::Block, 0.5);
    for case in 0..6 {
        let stream = &mut Seed::new(case).stream();
        let weights = CostWeights { energy: 1.0, latency: [0.03, 0.3][case as usize % 2] };
        let terms = RoundTerms { weights, ..terms(BandwidthSplit::Equal, 5.0) };
        let jobs = some_jobs(stream, -120.0..-95.0);
        let mut best = robust.schedule(&forgetful(terms, &jobs)).unwrap();
        let planned = expected_cost(&terms, &jobs, &best);
        let mut least = planned;
        for trial in 0..1500 {
            let mut tried = best.clone();
            let [cpu, power] = [0.06, 0.4].map(|step: f64| stream.random_range(-step..step).exp());
            let moved = if trial % 7 == 6 { 0..6 } else { trial % 7..trial % 7 + 1 };
            for allocation in &mut tried[moved] {
                allocation.cpu_share = (allocation.cpu_share * cpu).min(1.0);
                allocation.power_share = (allocation.power_share * power).min(1.0);
            }
            let cost = expected_cost(&terms, &jobs, &tried);
            if cost < least {
                (least, best) = (cost, tried);
            }
        }
        assert!(planned < 1.005 * least, "case {case}: {planned} against {least}");
    }
}

#[test]
fn a_vehicle_near_the_edge_hurries_or_is_at_risk() {
    // Flat out it needs 1.0 s, and with time free it would take all 5.
    let weights = CostWeights { energy: 1.0, latency: 0.0 };
    let terms = RoundTerms { weights, ..terms(BandwidthSplit::Equal, 5.0) };
    let share = |x_m: f64, x_mps: f64| {
        let mut seen = parked(terms, &[job(5e8, 1e3, -90.0)]);
        (seen.vehicles[0].position.x_m, seen.vehicles[0].velocity.x_mps) = (x_m, x_mps);
        let given = robust_in(Fading::None, 0.05).schedule(&seen).unwrap()[0];
        (given.cpu_share, given.at_risk)
    };
    assert_eq!(share(495.0, 10.0), (1.0, true));
    let (leaving, arriving) = (share(480.0, 10.0), share(480.0, -10.0));
    assert!((0.52..0.65).contains(&leaving.0) && !leaving.1, "{leaving:?}");
    assert!((0.2..0.22).contains(&arriving.0) && !arriving.1, "{arriving:?}");
}

#[test]
fn a_vehicle_that_stands_in_traffic_may_pull_away() {
    let mut seen = parked(terms(BandwidthSplit::Equal, 5.0), &[job(5e8, 1e3, -90.0)]);
    seen.vehicles[0].position.x_m = 499.0;
    assert_eq!(robust_in(Fading::Doppler, 0.05).plan(&seen)[0].loss_probability, 0.0);
    let in_traffic =
        Robust::new(&open_field(Fading::Doppler), &MobilitySettings::default(), 2.0, 0.05);
    let promise = in_traffic.plan(&seen)[0];
    assert!(promise.allocation.at_risk && (promise.loss_probability - 0.5).abs() < 0.03);
}

#[test]
fn any_round_gets_a_valid_answer_that_keeps_the_forecast_promise() {
    for case in 0..1500_u64 {
        let stream = &mut Seed::new(case).stream();
        let mut wide = |least: f64, most: f64| 10_f64.powf(stream.random_range(least..most));
        let unless =
            |period: u64, value: f64| if case.is_multiple_of(period) { 0.0 } else { value };
        let channel = ChannelSettings {
            fading: [Fading::None, Fading::Block, Fading::Doppler][case as usize % 3],
            carrier_hz: wide(8.0, 11.0),
            rician_factor: wide(-2.0, 4.0),
            shadowing_db: Db(wide(-1.0, 1.3)),
            blockage_length_m: wide(0.0, 6.0),
            ..Default::default()
        };
        let terms = RoundTerms {
            bandwidth_hz: wide(0.0, 10.0),
            weights: CostWeights {
                energy: unless(5, wide(-3.0, 6.0)),
                latency: unless(7, wide(-3.0, 6.0)),
            },
            ..terms(
                [BandwidthSplit::Equal, BandwidthSplit::Joint][case as usize % 2],
                wide(-3.0, 3.5),
            )
        };
        let draw = |_| Job {
            start_s: unless(11, wide(-6.0, 2.0)),
            ..job(wide(0.0, 11.0), wide(0.0, 8.0), -wide(1.0, 2.4))
        };
        let mut seen = parked(terms, &(0..=case % 4).map(draw).collect::<Vec<_>>());
        for vehicle in &mut seen.vehicles {
            vehicle.position.x_m = wide(1.0, 3.0).min(500.0);
            vehicle.velocity.x_mps = unless(13, wide(-6.0, 2.0));
            vehicle.estimate.gain *= wide(-3.0, 1.0);
            vehicle.estimate.age_s = unless(17, wide(-4.0, 0.3));
        }
        let plan = Robust::new(&channel, &MobilitySettings::default(), 2.0, 0.05).plan(&seen);
        let used_hz: f64 = plan.iter().map(|promise| promise.allocation.bandwidth_hz).sum();
        assert!(used_hz <= terms.bandwidth_hz * (1.0 + 1e-9), "case {case}");
        for promise in plan {
            let given = promise.allocation;
            let shares = [given.cpu_share, given.power_share, given.bandwidth_hz / used_hz];
            assert!(
                shares.iter().all(|&share| 0.0 < share && share <= 1.0),
                "case {case}: {given:?}"
            );
            assert_eq!(given.at_risk, promise.loss_probability > 0.05, "case {case}: {promise:?}");
            assert!(promise.loss_probability >= 0.0, "case {case}");
        }
    }
}
