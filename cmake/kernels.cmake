# The loops over lanes must vectorize and fuse multiply-adds. None of these flags reorders a sum or
# assumes that values are finite, so the error terms of the bounds still hold.
# At -O3, unroll-and-jam turns some of them back into scalar code.
file(GLOB kernel_sources CONFIGURE_DEPENDS ir/kernels/*.c ir/execute.c passes/bounds/*.c
  passes/bounds/*/*.c passes/proof/*.c search/branch/*.c search/branch/smooth/*.c search/simplex/*.c)
# These count on each operation being rounded by itself.
list(FILTER kernel_sources EXCLUDE REGEX "/(intervals|strict)\\.c$")
set_source_files_properties(${kernel_sources} PROPERTIES COMPILE_OPTIONS
  "-O2;-fopenmp-simd;-ffp-contract=fast;-fno-math-errno;-fno-trapping-math")

# The checker rounds downwards, under which a sum in any order, fused or not, is still a lower bound.
file(GLOB checker_sources CONFIGURE_DEPENDS checker/*.c)
set_source_files_properties(${checker_sources} PROPERTIES COMPILE_OPTIONS
  "-O2;-fopenmp-simd;-ffp-contract=fast;-fno-math-errno;-fno-trapping-math;-frounding-math")
