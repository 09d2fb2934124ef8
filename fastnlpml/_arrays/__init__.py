"""Checks of matrices, labels and weights; ragged and sparse arrays; scores; random numbers."""

from typing import TYPE_CHECKING

from fastnlpml._lazy import lazy_exports

if TYPE_CHECKING:
    from fastnlpml._arrays.kernels.hash_table import (
        ABSENT,
        add_keys,
        clear_slot,
        empty_slots,
        fill_slot,
        find_keys,
        move_slots,
        pair_key,
        prefetch_key,
        prefetch_run,
        probe,
    )
    from fastnlpml._arrays.kernels.sparse import (
        Csr,
        SparseTable,
        count_columns,
        row_scores,
        sparse_row_scores,
    )
    from fastnlpml._arrays.labels import Labels, encode_batch, encode_labels, label_array
    from fastnlpml._arrays.linear_form import LinearForm, Link
    from fastnlpml._arrays.matrix import (
        MAX_SIDE,
        Columns,
        check_matrix,
        check_rows,
        remember_features,
    )
    from fastnlpml._arrays.memory import aligned_zeros, check_memory, frozen
    from fastnlpml._arrays.ragged import (
        joined,
        offsets_from,
        offsets_of,
        row_numbers,
        split_rows,
        take_rows,
        with_room,
    )
    from fastnlpml._arrays.random import (
        below,
        bits,
        fitting_seed,
        mix,
        sampling_seed,
        stream_key,
        uniform,
    )
    from fastnlpml._arrays.scores import best_classes, softmax, top_classes
    from fastnlpml._arrays.sparse import (
        ENTRIES_PER_BLOCK,
        Matrix,
        Rows,
        binarize,
        product,
        row_blocks,
        transpose,
        transposed_product,
        values_of,
    )
    from fastnlpml._arrays.sparse_weights import MOST_DENSE_CLASSES, SparseWeights
    from fastnlpml._arrays.top_k import highest, ranked
    from fastnlpml._arrays.weights import check_sample_weight, class_weights
else:
    __getattr__, __dir__ = lazy_exports(__name__)
