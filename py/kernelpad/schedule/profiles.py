"""What the cost model assumes of each vendor's GPUs, for WebGPU tells nothing of a device's size.

NVIDIA's figures were fitted to a sweep on an H100. The others come from published descriptions, and
are not measured. Each has the cores of a large member of its family, since work that is cut for
many cores costs a small GPU little, while the reverse leaves a large one idle.
"""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Profile:
    cores: int
    registers_in_core: int
    registers_in_thread: int
    workgroup_bytes: int  # The most that leaves room in a core for other workgroups.
    workgroup_bytes_in_core: int  # As published.
    zeroing_seconds: float  # For a word of workgroup memory, which WebKit and naga clear serially.
    instructions_a_second: float  # In one core.
    bytes_a_second: float
    cached_bytes_a_second: float
    cache_bytes: float
    run_bytes: int  # The shortest run of memory that is read at nearly the full rate.
    dispatch_seconds: float


# Each core is an M1's, with its share of the bandwidth.
APPLE = Profile(
    cores=32,
    registers_in_core=53248,
    registers_in_thread=128,
    workgroup_bytes=16 << 10,
    workgroup_bytes_in_core=60 << 10,
    zeroing_seconds=3e-9,
    instructions_a_second=1.6e11,
    bytes_a_second=2.4e11,
    cached_bytes_a_second=4e11,
    cache_bytes=8e6,
    run_bytes=64,
    dispatch_seconds=1e-5,
)
NVIDIA = Profile(
    cores=132,
    registers_in_core=65536,
    registers_in_thread=255,
    workgroup_bytes=48 << 10,
    workgroup_bytes_in_core=200 << 10,
    zeroing_seconds=0,  # The fit has it among the other costs.
    instructions_a_second=2.6e11,
    bytes_a_second=2.9e12,
    cached_bytes_a_second=4.5e12,
    cache_bytes=36e6,
    run_bytes=32,
    dispatch_seconds=4e-6,
)
AMD = Profile(
    cores=60,
    registers_in_core=65536,
    registers_in_thread=255,
    workgroup_bytes=32 << 10,
    workgroup_bytes_in_core=64 << 10,
    zeroing_seconds=2e-9,
    instructions_a_second=1.4e11,
    bytes_a_second=4.5e11,
    cached_bytes_a_second=1.2e12,
    cache_bytes=32e6,
    run_bytes=64,
    dispatch_seconds=6e-6,
)
INTEL = replace(APPLE, registers_in_core=114688, cache_bytes=4e6)
# The least of every budget, and no cache to count on.
CAUTIOUS = replace(APPLE, registers_in_core=32768, cache_bytes=0)

_BY_VENDOR = {"apple": APPLE, "nvidia": NVIDIA, "amd": AMD, "intel": INTEL}


def profile_of(vendor: str) -> Profile:
    return _BY_VENDOR.get(vendor, CAUTIOUS)
