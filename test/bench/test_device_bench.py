"""The emulator's counts do not depend on the machine's speed, so the targets can be asserted."""

import pytest
from device_tables import markdown
from experiments import as_in_the_guide


def test_the_library_meets_its_targets_beside_stock_wolfssl(tmp_path):
    figures = as_in_the_guide("device", tmp_path)

    # The lower bounds catch a meter that has stopped counting: ML-KEM alone needs more.
    reference = figures["reference_instructions"]
    assert 1_000_000 < figures["enrolled_instructions"] <= reference / 4
    assert (
        figures["enrolled_instructions"] < figures["certificate_instructions"] <= 0.75 * reference
    )
    assert 20_000 < figures["warm_instructions"] <= 70_000

    assert (figures["enrolled_round_trips"], figures["direct_round_trips"]) == (1, 1)
    assert 800 + 768 < figures["enrolled_bytes"] <= 2_100
    assert figures["enrolled_bytes"] + 32 < figures["direct_bytes"] <= 2_200

    assert 1_000_000 < figures["prepared_instructions"] <= 1_500_000
    assert figures["prepared_round_trips"] == 1
    assert figures["prepared_bytes"] == figures["enrolled_bytes"]
    both = figures["prepare_instructions"] + figures["prepared_instructions"]
    assert both == pytest.approx(figures["enrolled_instructions"], rel=0.05)

    assert 8_000 < figures["enrolled_heap"] <= 20_000
    assert figures["enrolled_heap"] < figures["certificate_heap"] <= 32_000
    assert figures["closed_heap"] < 1_500 < figures["open_heap"]
    assert 1_024 < figures["stack_bytes"] <= 4_096
    assert 100_000 < figures["flash_bytes"] <= 200_000
    assert 5_000 < figures["pool_only_flash_bytes"] < 30_000

    assert figures["enrolled_instructions"] < figures["kem_instructions"] <= 3_400_000
    assert figures["kem_round_trips"] == 1
    assert 800 + 768 + 1_088 < figures["kem_bytes"] <= 3_200
    assert figures["enrolled_heap"] < figures["kem_heap"] <= 23_000
    assert 100_000 < figures["kem_flash_bytes"] <= 145_000

    assert 1_000_000 < figures["one_time_kem_instructions"] <= 1_750_000
    assert figures["one_time_kem_authenticated_instructions"] < 0.9 * figures["kem_instructions"]

    assert 3 <= figures["inject_compressions"] <= 5
    assert 1 < figures["steady_compressions"] <= 1.3

    # With its debug messages, the reference takes 336 KB.
    assert figures["flash_bytes"] < figures["reference_flash_bytes"] < 300_000

    round_figures = {"reference_instructions": 8_000_000, "enrolled_instructions": 2_000_000}
    assert "| Enrolled key | 2.00 M | 25% | 1 |" in markdown(figures | round_figures)
