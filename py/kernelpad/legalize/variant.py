"""What a launch knows about a kernel that its text does not. One shader is made per variant."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    """WebGPU's limits under their own names; the defaults are what every adapter promises."""

    max_buffer_size: int = 256 << 20
    max_storage_buffer_binding_size: int = 128 << 20
    max_storage_buffers_per_shader_stage: int = 8
    max_compute_workgroup_storage_size: int = 16 << 10
    max_compute_invocations_per_workgroup: int = 256
    max_compute_workgroup_size_x: int = 256
    max_compute_workgroup_size_y: int = 256
    max_compute_workgroup_size_z: int = 64
    max_compute_workgroups_per_dimension: int = 65535
