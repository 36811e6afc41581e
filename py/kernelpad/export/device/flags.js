// WebGPU's flags. Under Node its own objects for them are not globals.

export const MAP_READ = 1;
export const COPY_SRC = 4;
export const COPY_DST = 8;
export const UNIFORM = 64;
export const STORAGE = 128;
export const COMPUTE_STAGE = 4;
