use approx::assert_relative_eq;
use rand::RngExt;
use skyfed_control::allocation::{
    Infeasible, Job, Problem, Solution, best_effort, least_cost_together, solve,
};
use skyfed_core::{BandwidthSplit, CostWeights, Db, Dbm, Device, RoundTerms, Seed, Stream, Task};

pub fn terms(bandwidth_split: BandwidthSplit, deadline_s: f64) -> RoundTerms {
    RoundTerms {
        max_rate_bps: f64::INFINITY,
        bandwidth_hz: 10e6,
        noise_w_per_hz: Dbm(-174.0).watts(),
        bandwidth_split,
        deadline_s,
        weights: CostWeights { energy: 0.1, latency: 0.1 },
    }
}

pub fn job(cycles: f64, bits: f64, gain_db: f64) -> Job {
    let device = Device::new(5e8, 0.1, 1e-27);
    Job::new(device, Task { cycles, bits }, Db(gain_db).ratio(), 0.0)
}

fn log_uniform(stream: &mut Stream, low: f64, high: f64) -> f64 {
    stream.random_range(low.ln()..high.ln()).exp()
}

/// Problems over many orders of magnitude, with every kind of limit binding in some.
fn random_problem(case: u64) -> (RoundTerms, Vec<Job>) {
    let stream = &mut Seed::new(case).stream();
    let joint = case % 2 == 1;
    let floors = case % 8 < 2;
    let jobs: Vec<Job> = (0..stream.random_range(1..9))
        .map(|_| {
            let max_cpu_hz = log_uniform(stream, 1e8, 5e9);
            let max_power_w = log_uniform(stream, 1e-2, 2.0);
            let floor = |stream: &mut Stream| f64::from(floors) * log_uniform(stream, 0.01, 1.0);
            Job {
                device: Device {
                    idle_power_w: f64::from(case % 5 == 1) * log_uniform(stream, 1e-4, 10.0),
                    energy_budget_j: None,
                    max_cpu_hz,
                    max_power_w,
                    capacitance: log_uniform(stream, 1e-30, 1e-26),
                },
                task: Task {
                    cycles: log_uniform(stream, 1e5, 1e11),
                    bits: log_uniform(stream, 1e3, 1e8),
                },
                gain: Db(stream.random_range(-140.0..-60.0)).ratio(),
                start_s: f64::from(case.is_multiple_of(3)) * log_uniform(stream, 1e-3, 10.0),
                min_cpu_hz: max_cpu_hz * floor(stream),
                min_power_w: max_power_w * floor(stream) * f64::from(!joint),
            }
        })
        .collect();
    let mut terms = terms(if joint { BandwidthSplit::Joint } else { BandwidthSplit::Equal }, 0.0);
    let equal_hz = terms.bandwidth_hz / jobs.len() as f64;
    if case % 11 < 4 {
        terms.max_rate_bps = equal_hz * log_uniform(stream, 0.1, 10.0);
    }
    let soonest_s = jobs.iter().map(|job| job.soonest_s(equal_hz, &terms)).fold(0.0, f64::max);
    terms.deadline_s = soonest_s * (1.0 + log_uniform(stream, 1e-6, 100.0));
    terms.weights = match case % 7 {
        0 => CostWeights { energy: 0.0, latency: 1.0 },
        1 => CostWeights { energy: 1.0, latency: 0.0 },
        _ => CostWeights { energy: 1.0, latency: log_uniform(stream, 1e-4, 1e3) },
    };
    (terms, jobs)
}

/// Eq. 6 and 10 to 16, written out afresh. A choice is CPU share, power share and bandwidth.
fn cost_if_feasible(
    terms: &RoundTerms,
    jobs: &[Job],
    choices: &[[f64; 3]],
    slack: f64,
) -> Option<f64> {
    let (mut energy_j, mut latency_s, mut used_hz) = (0.0, 0.0_f64, 0.0);
    for (job, &[cpu, power, hz]) in jobs.iter().zip(choices) {
        let (clock, watts) = (cpu * job.device.max_cpu_hz, power * job.device.max_power_w);
        let too_low = clock * slack < job.min_cpu_hz || watts * slack < job.min_power_w;
        if cpu > 1.0 || power > 1.0 || too_low {
            return None;
        }
        let snr = watts * job.gain / (terms.noise_w_per_hz * hz);
        let upload_s = job.task.bits * 2f64.ln() / (hz * snr.ln_1p());
        let upload_s = upload_s.max(job.task.bits / terms.max_rate_bps);
        energy_j += job.device.capacitance * clock * clock * job.task.cycles + watts * upload_s;
        latency_s = latency_s.max(job.start_s + job.task.cycles / clock + upload_s);
        used_hz += hz;
    }
    energy_j += jobs.iter().map(|job| job.device.idle_power_w * latency_s).sum::<f64>();
    (latency_s <= terms.deadline_s * slack && used_hz <= terms.bandwidth_hz * slack)
        .then_some(terms.weights.energy * energy_j + terms.weights.latency * latency_s)
}

fn choices(solution: &Solution) -> Vec<[f64; 3]> {
    solution.vehicles.iter().map(|v| [v.cpu_share, v.power_share, v.bandwidth_hz]).collect()
}

/// A move of one kind of choice or of all, for one vehicle or for all, by a step of any size.
fn perturb(stream: &mut Stream, terms: &RoundTerms, from: &[[f64; 3]]) -> Vec<[f64; 3]> {
    let size = log_uniform(stream, 1e-4, 2.0);
    let common: f64 = stream.random_range(-1.0..1.0);
    let (spread, only) = (stream.random::<f64>().powi(3), stream.random_range(0..2 * from.len()));
    let movable = if terms.bandwidth_split == BandwidthSplit::Joint { 3 } else { 2 };
    let mut moved = from.to_vec();
    for (index, choice) in moved.iter_mut().enumerate() {
        if only == index || only >= from.len() {
            for value in &mut choice[..movable] {
                *value *= (size * (common + spread * stream.random_range(-2.0..2.0))).exp();
            }
        }
    }
    let scale = terms.bandwidth_hz / moved.iter().map(|choice| choice[2]).sum::<f64>();
    moved.iter().map(|&[cpu, power, hz]| [cpu.min(1.0), power.min(1.0), hz * scale]).collect()
}

#[test]
fn no_feasible_allocation_beats_the_solution() {
    let mut rivals = 0;
    for case in 0..1500 {
        let (terms, jobs) = random_problem(case);
        let solution = solve(&terms, &jobs).unwrap();
        let cost = cost_if_feasible(&terms, &jobs, &choices(&solution), 1.0 + 1e-9);
        let cost = cost.unwrap_or_else(|| panic!("case {case} is infeasible: {solution:?}"));
        assert_relative_eq!(cost, solution.cost, max_relative = 1e-9);
        let stream = &mut Seed::new(case).purpose("rivals").stream();
        for _ in 0..500 {
            let rival = perturb(stream, &terms, &choices(&solution));
            if let Some(rival_cost) = cost_if_feasible(&terms, &jobs, &rival, 1.0 + 1e-14) {
                rivals += 1;
                assert!(rival_cost > cost * (1.0 - 1e-7), "case {case}: {rival_cost} < {cost}");
            }
        }
    }
    assert!(rivals > 300_000, "only {rivals} rivals were feasible");
}

#[test]
fn joint_bandwidth_never_costs_more_than_equal() {
    for case in (1..1500).step_by(2) {
        let (joint, jobs) = random_problem(case);
        let equal = RoundTerms { bandwidth_split: BandwidthSplit::Equal, ..joint };
        let costs = [joint, equal].map(|terms| solve(&terms, &jobs).unwrap().cost);
        assert!(costs[0] <= costs[1] * (1.0 + 1e-8), "case {case}: {costs:?}");
    }
}

#[test]
#[ignore = "needs SKYFED_TEST_DATA"]
fn matches_two_independent_solvers() {
    let data = std::path::PathBuf::from(std::env::var_os("SKYFED_TEST_DATA").unwrap());
    let lines = std::fs::read_to_string(data.join("../reference/allocation.jsonl")).unwrap();
    assert!(lines.lines().count() > 10);
    for line in lines.lines() {
        let case: serde_json::Value = serde_json::from_str(line).unwrap();
        let problem: Problem = serde_json::from_value(case["problem"].clone()).unwrap();
        let solution = solve(&problem.terms(), &problem.jobs().unwrap()).unwrap();
        assert_relative_eq!(solution.cost, case["cost"].as_f64().unwrap(), max_relative = 1e-6);
    }
}

/// The VECN paper's Table 1 with κ = 1e-27 and a negligible upload. The expected means were worked
/// out apart from this solver.
#[test]
fn the_papers_tasks_take_a_minute_and_a_half() {
    let stream = &mut Seed::new(0).stream();
    for (vehicles, expected_s) in [(4, 86.0), (6, 90.0), (8, 93.0)] {
        let (mut latency_s, mut energy_j, mut flat_out_j) = (0.0, 0.0, 0.0);
        for _ in 0..4000 {
            let draw = |_| job(stream.random_range(15e9..50e9), 1.0, -80.0);
            let jobs: Vec<Job> = (0..vehicles).map(draw).collect();
            let solution = solve(&terms(BandwidthSplit::Equal, 300.0), &jobs).unwrap();
            latency_s += solution.latency_s / 4000.0;
            energy_j += solution.energy_j / 4000.0;
            flat_out_j += jobs.iter().map(|job| 2.5e-10 * job.task.cycles).sum::<f64>() / 4000.0;
        }
        assert!((latency_s - expected_s).abs() < 1.0, "{vehicles} vehicles: {latency_s} s");
        if vehicles == 6 {
            assert!((flat_out_j - 48.7).abs() < 0.3 && (energy_j - 32.0).abs() < 0.3, "{energy_j}");
        }
    }
}

#[test]
fn an_infeasible_problem_names_the_vehicle() {
    let jobs = [job(1e9, 1e6, -100.0), job(1e10, 1e6, -100.0), job(1e9, 1e6, -100.0)];
    for split in [BandwidthSplit::Equal, BandwidthSplit::Joint] {
        let error = solve(&terms(split, 5.0), &jobs).unwrap_err();
        assert!(matches!(error, Infeasible::TooSlow { vehicle: 1, needs_s } if needs_s > 20.0));
    }
    let crowded = [job(1e6, 2e8, -100.0), job(1e6, 3e8, -100.0)];
    let error = solve(&terms(BandwidthSplit::Joint, 5.0), &crowded).unwrap_err();
    assert!(matches!(error, Infeasible::BandTooNarrow { vehicle: 1, .. }), "{error:?}");
}

#[test]
fn best_effort_charges_for_a_vehicle_that_cannot_make_it() {
    let terms = terms(BandwidthSplit::Equal, 5.0);
    let (able, unable) = (job(1e9, 1e6, -100.0), job(1e9, 1e6, f64::NEG_INFINITY));
    let plan = best_effort(&terms, &[unable, able]);
    let alone = solve(&RoundTerms { bandwidth_hz: 5e6, ..terms }, &[able]).unwrap();
    let charge = 0.1 * (0.25 + 0.1 * 5.0) + 0.1 * 5.0;
    assert!(plan.allocations[0].stands_down() && !plan.allocations[1].stands_down());
    assert_relative_eq!(plan.cost, alone.cost + charge, max_relative = 1e-12);
    assert_relative_eq!(best_effort(&terms, &[unable]).cost, charge, max_relative = 1e-12);
}

#[test]
fn two_stations_on_half_the_band_each_cost_what_one_does_on_all_of_it() {
    let whole = terms(BandwidthSplit::Equal, 50.0);
    let half = RoundTerms { bandwidth_hz: 5e6, ..whole };
    let [a, b, c] = [job(1e9, 1e7, -100.0), job(4e9, 1e6, -110.0), job(2e9, 3e7, -105.0)];
    let unable = job(1e9, 1e6, f64::NEG_INFINITY);
    let together = least_cost_together(&[(half, vec![a, unable]), (half, vec![b, c])]);
    assert_relative_eq!(
        together,
        best_effort(&whole, &[a, unable, b, c]).cost,
        max_relative = 1e-9
    );
}
