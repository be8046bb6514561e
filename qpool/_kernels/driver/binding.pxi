# A binding lends a workspace to some arrays, for one call or for many runs. When it goes, the workspace is a spare.

@cython.final
@cython.no_gc_clear
cdef class Binding:
    """Only `bind` and `recall` make these."""

    cdef Workspace workspace
    cdef public object result

    def __dealloc__(self):
        if self.workspace is not None and self.workspace.key is not None:
            keep_spare(self.workspace)

    def rehearse(self):
        """Prepare for many runs, without touching the arrays. Returns the binding."""
        self.workspace.rehearse()
        return self

    def run(self):
        """Compute the result, and return whether the data was valid."""
        return self.workspace.run()


cdef Binding attach(Workspace workspace, source, indices, values, found):
    """Allocate the result, unless there are `values`. An argmax has `found` too, and an unpooling `indices`."""
    cdef Binding binding = Binding.__new__(Binding)
    if values is None:
        values = allocate(workspace.forms[0], source)
        found = allocate(workspace.forms[1], source) if len(workspace.forms) == 2 else None
    binding.result = values if found is None else tuple.__new__(workspace.pair, (values, found))
    if workspace.plan is not None:
        workspace.view(source, values, indices if found is None else found)
    binding.workspace = workspace
    return binding


def bind(Workspace workspace not None, token, source not None, indices, values=None, found=None):
    """Bind a new workspace to arrays that have been checked. The `token` stands for all else that it depends on."""
    if token is not None and workspace.plan is not None:
        workspace.key = key_of_arrays(token, source, indices, values, found)
        workspace.generation = spare_generation
    return attach(workspace, source, indices, values, found)


def recall(token, source, indices, out):
    """Bind a spare that was made for this token and arrays of these forms. Give None if the call needs any checking."""
    values, found = out, None
    if isinstance(out, tuple) and len(out) == 2 and cnp.PyArray_CheckExact(out[1]):
        values, found = out
    if not cnp.PyArray_CheckExact(source) or indices is not None and not cnp.PyArray_CheckExact(indices):
        return None
    if out is not None and not is_free(values, source, indices):
        return None
    if found is not None and not is_free(found, source, values):
        return None
    cdef Workspace workspace = take_spare(key_of_arrays(token, source, indices, values, found))
    if workspace is None or workspace.most_threads != usable_threads(workspace.plan, workspace.threads):
        return None
    cdef Binding binding = attach(workspace, source, indices, values, found)
    if found is not None and isinstance(out, workspace.pair):
        binding.result = out
    workspace.rehearse()
    return binding


@cython.auto_pickle(False)
cdef class Runner:
    """Gives operators their `run`, which as a Python method would take longer than a tiny job."""

    cdef public Binding _binding

    @cython.binding(False)
    @cython.always_allow_keywords(False)
    def run(self):
        """run($self, /)\n--\n\nPool what the bound input holds now, and return the bound output."""
        cdef Binding binding = self._binding
        if binding is None:
            raise self._not_set_up()
        binding.workspace.run()
        return binding.result
