// What libgcc learns of x86-64 from the build of GCC that it is normally a
// part of. It knows this file as tm.h.

#ifndef FENCELINE_LIBGCC_TARGET_H
#define FENCELINE_LIBGCC_TARGET_H

#define MIN_UNITS_PER_WORD 8
#define HAVE_GAS_HIDDEN 1
#define HAVE_LD_EH_FRAME_HDR 1
#define __LIBGCC_INIT_ARRAY_SECTION_ASM_OP__

// These fix the layout of the unwinder's context. It has to be GCC's own, since
// a program linked with -static-libgcc hands its contexts to the shared copy.
#define __LIBGCC_DWARF_FRAME_REGISTERS__ 17
#define __LIBGCC_EH_RETURN_STACKADJ_RTX__ 1
#define DWARF_REG_TO_UNWIND_COLUMN(Register) (Register)

#define __LIBGCC_DWARF_CIE_DATA_ALIGNMENT__ (-8)
#define __LIBGCC_EH_FRAME_SECTION_NAME__ ".eh_frame"
#define __LIBGCC_STACK_GROWS_DOWNWARD__ 1
#define STACK_GROWS_DOWNWARD 1

// Clang 21 lacks this one.
register void *StackPointer __asm__("rsp");
#define __builtin_stack_address() StackPointer

#define __LIBGCC_BITINT_LIMB_WIDTH__ 64
#define __LIBGCC_BITINT_ORDER__ __ORDER_LITTLE_ENDIAN__

#define __LIBGCC_HAVE_HWDBL__ 1

#define __LIBGCC_HAS_SF_MODE__ 1
#define __LIBGCC_SF_FUNC_EXT__ f
#define __LIBGCC_SF_EXCESS_PRECISION__ 0
#define __LIBGCC_SF_MANT_DIG__ __FLT_MANT_DIG__
#define __LIBGCC_SF_EPSILON__ __FLT_EPSILON__
#define __LIBGCC_SF_MIN__ __FLT_MIN__
#define __LIBGCC_SF_MAX__ __FLT_MAX__

#define __LIBGCC_HAS_DF_MODE__ 1
#define __LIBGCC_DF_FUNC_EXT__
#define __LIBGCC_DF_EXCESS_PRECISION__ 0
#define __LIBGCC_DF_MANT_DIG__ __DBL_MANT_DIG__
#define __LIBGCC_DF_EPSILON__ __DBL_EPSILON__
#define __LIBGCC_DF_MIN__ __DBL_MIN__
#define __LIBGCC_DF_MAX__ __DBL_MAX__

#define __LIBGCC_HAS_XF_MODE__ 1
#define __LIBGCC_XF_FUNC_EXT__ l
#define __LIBGCC_XF_EXCESS_PRECISION__ 0
#define __LIBGCC_XF_MANT_DIG__ __LDBL_MANT_DIG__
#define __LIBGCC_XF_EPSILON__ __LDBL_EPSILON__
#define __LIBGCC_XF_MIN__ __LDBL_MIN__
#define __LIBGCC_XF_MAX__ __LDBL_MAX__

// IEEE 754's binary128, for which clang predefines no limits.
#define __LIBGCC_HAS_TF_MODE__ 1
#define __LIBGCC_TF_FUNC_EXT__ f128
#define __LIBGCC_TF_EXCESS_PRECISION__ 0
#define __LIBGCC_TF_MANT_DIG__ 113
#define __LIBGCC_TF_EPSILON__ 0x1p-112Q
#define __LIBGCC_TF_MIN__ 0x1p-16382Q
#define __LIBGCC_TF_MAX__ 0x1.ffffffffffffffffffffffffffffp16383Q

#define __LIBGCC_HAS_HF_MODE__ 1
#define __LIBGCC_HF_FUNC_EXT__ f16
#define __LIBGCC_HF_EXCESS_PRECISION__ 1

#endif
