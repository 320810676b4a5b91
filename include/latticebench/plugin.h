/* Adds variants to latticebench: `latticebench run sweep.json --plugin ./libmine.so`. See docs/plugins.md. */
#ifndef LATTICEBENCH_PLUGIN_H
#define LATTICEBENCH_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

/* NOLINTBEGIN: this header is C. */
#ifdef __cplusplus
extern "C" {
#endif

/* The structs below grow only at their ends, so a library of an earlier version still loads. */
#define LB_PLUGIN_VERSION 2

/* One layer on one cloud. The words are those of a sweep file. "In" and "out" are the forward pass's. */
typedef struct lb_problem {
  const char *op, *pass, *dtype, *support;
  int32_t kernel[3], stride[3], padding[3], dilation[3], taps;
  int32_t channels_in, channels_out, groups;
  int32_t bias, relu, normalized;    /* 0 or 1 */
  int32_t weight_bits, weight_group; /* 8 or 4 for quantised weights, else 0 */
  int64_t rows_in, rows_out, edges;
  int32_t batches;
  int32_t compute_capability; /* 90 for Hopper, 0 for the CPU */
  int32_t processors;         /* multiprocessors, or CPU threads */

  int32_t extent[3];                  /* zeros if generated rows are not clipped */
  const char* layout;                 /* of map */
  const char *reduce, *interpolation; /* of voxelize, and of devoxelize */
  double voxel[3], origin[3];         /* the grid of those two */

  int32_t scale_shift, residual; /* 0 or 1. A plan must declare them in `handles` */
} lb_problem;

/* The map layouts that a plan can ask for. Their cost is reported as schedule_us.
   LB_GIVEN_COORDS is LB_COORDS at no cost: coords_out is null where the layer generates its rows. */
enum { LB_COORDS = 1, LB_TABLE = 2, LB_REVERSED_TABLE = 4, LB_PAIRS = 8, LB_GIVEN_COORDS = 16 };

/* Roundings to the layer's dtype that a plan can declare. Each widens the error bound by its own term. */
enum {
  LB_ROUNDS_TAP_PARTIALS = 1,
  LB_ROUNDS_RUNNING_TOTAL = 2,
  LB_ROUNDS_DERIVED_OPERAND = 4,
  LB_ROUNDS_WEIGHT_GRADIENT = 16
};

/* The kernels round tf32 inputs themselves, to the nearest and ties to even, and are given any floats.
   Without this the harness rounds them, and its time for that counts. It widens no bound. */
enum { LB_ROUNDS_TF32_INPUTS = 8 };

/* Settings that a plan is given only if it declares them. A layer with an undeclared one is unsupported.
   In fp32, output = relu((sums + bias) * channel_scale + channel_shift + residual). */
enum { LB_HANDLES_SCALE_SHIFT = 1, LB_HANDLES_RESIDUAL = 2 };

/* What one configuration needs for one problem. It starts as all zeros. */
typedef struct lb_plan {
  uint32_t maps;
  uint32_t roundings;
  size_t workspace_bytes, packed_bytes;
  int32_t accumulator_bits; /* of the significand that sums are kept in; 0 for fp32's 24; at least 11 */
  int32_t deterministic;    /* promises the same bits on every run, which is checked */
  int32_t synchronises;     /* launch waits for the host, so it is timed without a CUDA graph */
  double executed_flop;     /* with padding and absent neighbours; 0 if only the useful ones are done */

  size_t schedule_bytes, schedule_workspace_bytes; /* without the first, schedule is not called */
  int32_t schedule_synchronises;                   /* it waits for the host */
  /* Plans of one variant on the same rows and window share one schedule if they give the same name, sizes and
     maps. With null, only identical layers in one configuration do. */
  const char* schedule_name;

  uint32_t handles;
} lb_plan;

/* Row-major arrays in the device's memory. What the pass or the plan does not use is null. */
typedef struct lb_call {
  const lb_problem* problem;
  const char* config;
  void* stream; /* the cudaStream_t that all work must go to; null for the CPU */

  const int32_t *coords_in, *coords_out; /* [rows, 4]: batch, x, y, z */
  const int32_t* table;                  /* [taps, rows_out]: the input row, or -1 */
  const int32_t* reversed_table;         /* [taps, rows_in]: the output row, or -1 */
  const int32_t* pairs;                  /* [edges, 2]: input row, output row */
  const int32_t* pair_starts;            /* [taps + 1]: where each tap's pairs begin */

  const void* features;          /* [rows_in, in] */
  const void* weights;           /* [taps, groups, in/groups, out/groups]; a byte each if quantised */
  const void* bias;              /* [out] */
  const float *scales, *offsets; /* [taps, ceil(in / weight_group), out] */
  const void *grad_output, *saved_output; /* [rows_out, out] */

  /* These start with anything in them, and a launch must write every element. */
  void* output;        /* [rows_out, out] */
  void* grad_features; /* [rows_in, in] */
  float* grad_weights; /* shaped like the weights */
  float* grad_bias;    /* [out] */

  void* workspace; /* holds nothing between launches */
  void* packed;    /* what pack wrote; a launch only reads it */
  void* schedule;  /* what schedule wrote; a launch only reads it */

  const double* points;       /* [count, 3], for voxelize and devoxelize */
  const int32_t* point_batch; /* [count] */

  /* The outputs of map, shaped as the layouts above: generated rows in ascending order, and the edges. */
  int32_t *output_coords, *output_table, *output_pair_starts, *output_pairs;

  const float *channel_scale, *channel_shift; /* [out] */
  const void* residual;                       /* [rows_out, out], stored like the output */
} lb_call;

/* Each function returns null for success, or else a message that lasts until the next call. */
typedef struct lb_variant {
  const char* name; /* letters, digits, '-' and '_' */
  const char* summary;
  const char* device;                /* "cpu" or "cuda" */
  const char *ops, *passes, *dtypes; /* words between spaces, such as "forward one_shot" */
  const char* configs;               /* likewise, the best guess first; null for one named "default" */
  /* Fills in the plan, or says why this configuration cannot run the problem. Touches no device. */
  const char* (*plan)(const lb_problem* problem, const char* config, lb_plan* plan);
  /* Once per weights, reported as pack_us; may be null. Only enqueues. Features and maps hold poison. */
  const char* (*pack)(const lb_call* call);
  /* The work that is timed. Only enqueues, unless the plan says otherwise. */
  const char* (*launch)(const lb_call* call);
  /* Once per map, reported as schedule_us; may be null. Sees coordinates, points and maps, and no operand. */
  const char* (*schedule)(const lb_call* call);
} lb_variant;

typedef struct lb_plugin {
  int32_t version; /* LB_PLUGIN_VERSION */
  int32_t variant_count;
  const lb_variant* variants;
} lb_plugin;

/* The one function that a plug-in defines. What it points to must last for ever. */
__attribute__((visibility("default"))) const lb_plugin* latticebench_plugin(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND */

#endif
