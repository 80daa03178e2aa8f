/* Turns a matrix product's left operand into the layout that CLBlast's kernel reads, for CPUs,
 * where CLBlast's own transposition moves one float at a time. A work-item takes LANES columns. */
#include "common/group.h"

KERNEL transpose(LAUNCH, global const float *from, const Layout from_at, int rows, int columns,
                 global float *to, int pitch) {
    const int column = group_index() * LANES;
    for (int row = 0; row < rows; row += LANES) {
        Lanes square[LANES];
        ROLLED
        for (int i = 0; i < LANES; i++)
            square[i] = load_lanes(matrix_row(from, from_at, row + i, row + i < rows ? columns : 0),
                                   column);
        lanes_transpose(square);
        ROLLED
        for (int i = 0; i < lesser(LANES, columns - column); i++)
            *(global Lanes *)(to + (long)(column + i) * pitch + row) = square[i];
    }
}
