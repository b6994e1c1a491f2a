import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test, parallel_seed_test

import skyfed
from skyfed.sidelink import parallel_env

EVERYTHING = ["cpu", "power", "bandwidth", "local_steps", "compression", "heading"]
KINDS = [
    ("skyfed/Allocation-v0", {}),
    ("skyfed/Allocation-v0", {"actions": EVERYTHING}),
    ("skyfed/Selection-v0", {}),
]


@pytest.mark.parametrize("name, options", KINDS)
def test_gymnasiums_own_checks(name, options):
    check_env(gym.make(name, **options).unwrapped)


def test_pettingzoos_own_checks():
    parallel_api_test(parallel_env(), num_cycles=200)
    parallel_seed_test(parallel_env, num_cycles=50)


@pytest.mark.parametrize("name, options", KINDS)
def test_the_native_vector_is_gymnasiums_own_of_single_ones(name, options):
    native, looped = (
        gym.make_vec(name, 2, vectorization_mode=mode, settings={"rounds": 3}, **options)
        for mode in ("vector_entry_point", "sync")
    )
    np.testing.assert_array_equal(native.reset(seed=5)[0], looped.reset(seed=5)[0])
    for _ in range(9):
        actions = native.action_space.sample()
        (*ours, infos), (*theirs, due) = native.step(actions), looped.step(actions)
        np.testing.assert_equal(ours, theirs)
        np.testing.assert_equal(infos["latency_s"][infos["_latency_s"]], due.get("latency_s", []))


def test_the_shared_reward_is_the_papers():
    env = gym.make("skyfed/Allocation-v0", scenario="vecn", settings={"policy.credit": "shared"})
    env.reset(seed=0)
    _, reward, *_, info = env.step(env.action_space.sample())
    due = -info["resource_cost"] - 0.8 * info["validation_loss"]
    assert reward == pytest.approx(due, rel=1e-5)


def test_outside_policies_act_in_runs(same_bytes):
    short = {"rounds": 6}
    flat_out = gym.make("skyfed/Allocation-v0").unwrapped.as_plugin(lambda seen: np.ones(16))
    same_bytes(*(skyfed.run("city", short | {"scheduler.method": m}) for m in (flat_out, "full")))

    pilot = gym.make("skyfed/Allocation-v0", actions=["heading"]).unwrapped
    east = pilot.as_plugin(lambda seen: [1, 0])
    stations = skyfed.run("city", short | {"scheduler.method": east}).table("stations")
    assert np.all(np.diff(stations["x_m"]) > 0) and np.ptp(stations["y_m"]) < 1e-9

    picker = gym.make("skyfed/Selection-v0").unwrapped.as_plugin(lambda seen: np.arange(40) == 7)
    uploads = skyfed.run(
        "plain", short | {"selection.method": picker, "selection.count": 1}
    ).uploads
    assert set(uploads["vehicle"]) == {"7"}
    with pytest.raises(skyfed.InputError, match="its controls are not"):
        skyfed.run("city", {"scheduler.method": picker})


def test_holding_a_resource_beats_moving_at_random():
    def mean_reward(choose):
        env, total, packets = parallel_env(), 0, 0
        env.reset(seed=0)
        while env.agents:
            _, rewards, *_, infos = env.step({agent: choose(env, agent) for agent in env.agents})
            total += sum(rewards.values())
            packets += sum(info["packets"] for info in infos.values())
        return total / packets

    rng = np.random.default_rng(0)
    rarely = mean_reward(lambda env, agent: 2 * int(rng.random() < 0.02))
    assert 0 < mean_reward(lambda env, agent: 1) < rarely <= 1


def test_bad_actions_are_refused():
    env = gym.make("skyfed/Allocation-v0").unwrapped
    with pytest.raises(skyfed.Error, match="reset the environment"):
        env.step(np.ones(16))
    env.reset()
    for action, words in [(np.ones(3), "has 16 values"), (np.full(16, np.nan), "is NaN")]:
        with pytest.raises(skyfed.Error, match=words):
            env.step(action)
    with pytest.raises(skyfed.InputError, match="unknown variant `speed`"):
        gym.make("skyfed/Allocation-v0", actions=["speed"])


def test_td3_learns():
    from stable_baselines3 import TD3

    env = gym.make("skyfed/Allocation-v0", scenario="vecn")
    model = TD3(
        "MlpPolicy", env, gamma=0, batch_size=64, policy_kwargs={"net_arch": [64, 64]}, seed=0
    )
    policy = env.unwrapped.as_plugin(lambda seen: model.predict(seen, deterministic=True)[0])

    def costs():
        study = skyfed.compare("vecn", {"rounds": 50, "scheduler.method": policy}, seeds=3)
        return study.results["resource_cost"]

    untrained = costs()
    model.learn(2000)
    assert np.all(costs() < 0.6 * untrained)
