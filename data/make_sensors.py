"""Rebuild data/sensors, a simulation, byte for byte: `python data/make_sensors.py [FOLDER]`."""

import hashlib
import random
import sys
from datetime import date, timedelta
from pathlib import Path
from statistics import NormalDist

import yaml

SEED, SITES, DAYS = 2024, 24, 60
HEADER = "site,measured_at,temperature,temperature_unit,pressure,vibration,housing,state"
ORIGIN = (
    f"A simulation, not measurements: pumps at {SITES} sites on {DAYS} days, with an offset and "
    "a fault rate for each site, and a drift over time. Made by data/make_sensors.py."
)


def simulate_readings() -> list[str]:
    rng = random.Random(SEED)

    def sample_noise(sigma: float) -> float:
        # Built on `random()`, the one method whose sequence Python promises never to change.
        return NormalDist(0, sigma).inv_cdf(rng.random())

    sites = [
        (sample_noise(4), sample_noise(8), sample_noise(0.4), 0.1 + 0.7 * rng.random())
        for _ in range(SITES)
    ]
    lines = []
    for day in range(DAYS):
        for site, (temperature_offset, pressure_offset, vibration_offset, rate) in enumerate(sites):
            fault = rng.random() < rate
            celsius = 40 + temperature_offset + 0.12 * day + 5 * fault + sample_noise(1.5)
            temperature = f"{celsius * 1.8 + 32:.1f},°F" if site % 3 == 0 else f"{celsius:.1f},°C"
            pressure = f"{300 + pressure_offset - 0.2 * day - 6 * fault + sample_noise(3):.1f}"
            cells = [
                f"S{site + 1:02},{date(2024, 3, 1) + timedelta(day)},{temperature}",
                "-999" if rng.random() < 0.02 else pressure,
                f"{2.5 + vibration_offset + 0.008 * day + 0.7 * fault + sample_noise(0.2):.2f}",
                "steel" if site % 2 else "polymer",
                "fault" if fault else "ok",
            ]
            lines.append(",".join(cells))
    return lines


def main(directory: Path) -> None:
    data = "\n".join([HEADER, *simulate_readings(), ""]).encode()
    (directory / "readings.csv").write_bytes(data)
    pins = {"readings.csv": {"sha256": hashlib.sha256(data).hexdigest()}}
    manifest = {"origin": ORIGIN, "licence": "CC0 1.0", "files": pins}
    (directory / "manifest.yaml").write_text(
        yaml.safe_dump(manifest, sort_keys=False), newline="\n"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent / "sensors")
