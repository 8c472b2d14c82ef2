/* A register of bits, on which C's logical operators work in every lane. It follows pack.h. */
#ifndef NEUROCOMP_SLICES_H
#define NEUROCOMP_SLICES_H

typedef REGISTER(unsigned long long) bit_slice;
#define SLICE_WORDS ((int)(sizeof(bit_slice) / 8))
#define slice_of(word) ((unsigned long long)(word) | (bit_slice){0})

#if NATIVE == 64
#define BY_TABLE(a, b, c, table) \
    (bit_slice)_mm512_ternarylogic_epi64((__m512i)(a), (__m512i)(b), (__m512i)(c), table)
/* The carry is found from the sum, so that neither operation has to copy an operand. */
#define sum_of(a, b, c) BY_TABLE(a, b, c, 0x96)
#define carry_of(a, b, sum) BY_TABLE(a, b, sum, 0xD4)
#define any_bit(a) (_mm512_test_epi64_mask((__m512i)(a), (__m512i)(a)) != 0)
#else
#define sum_of(a, b, c) ((a) ^ (b) ^ (c))
#define carry_of(a, b, sum) (((a) & (b)) | (((a) ^ (b)) & ~(sum)))
INLINE int any_bit(bit_slice a) {
    unsigned long long words[SLICE_WORDS], any = 0;
    memcpy(words, &a, sizeof a);
    EACH(i, SLICE_WORDS) any |= words[i];
    return any != 0;
}
#endif

#endif
