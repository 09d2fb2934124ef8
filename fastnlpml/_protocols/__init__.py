"""What one package may ask of another's models, and the ways of fitting that need only that."""

from typing import TYPE_CHECKING

from fastnlpml._lazy import lazy_exports

if TYPE_CHECKING:
    from fastnlpml._protocols.blocks import Block, Pass, Sums, add_sums
    from fastnlpml._protocols.class_counts import (
        ClassCounts,
        add_counts,
        counts_add_up,
        stack_counts,
    )
    from fastnlpml._protocols.models import (
        CountsTerms,
        FitsFromCounts,
        FitsFromTermCounts,
        FitsInPasses,
        HasLikelihood,
        HasParts,
        Parts,
        TakesTexts,
        TermColumns,
        TermCounter,
        is_ours,
        linear_form_of,
    )
    from fastnlpml._protocols.streaming import document_frequencies, fit_streamed, term_counts_of
    from fastnlpml._protocols.targets import (
        all_classes,
        check_one_label_per_text,
        encode_targets,
        read_targets,
    )
else:
    __getattr__, __dir__ = lazy_exports(__name__)
