"""Records PyTorch's loss and gradients, in float64, for the programs in this folder.

usage: scripts/record     (installs what this needs, and rewrites all the recorded values)

The models follow the papers and not the prelude's text, and use PyTorch's or the authors' own layers where
there are any, so that a mistake in the prelude is not copied here. recorder.py describes the files.
"""

import attention
import cells
import classes
import functions
import imports
import modern_cells
import optimizers
import outputs
import overlap
import starts
import tiny_gpt2
import torch
import transformer_parts
import updates

if __name__ == "__main__":
    torch.set_default_dtype(torch.float64)
    cells.record_all()
    modern_cells.record_all()
    starts.record_all()
    attention.record_all()
    transformer_parts.record_all()
    functions.record_all()
    outputs.record_all()
    updates.record_all()
    optimizers.record_all()
    overlap.record_all()
    classes.record_all()
    imports.record_all()
    tiny_gpt2.record_all()
