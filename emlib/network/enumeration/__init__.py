"""The double description method, behind `elementary_modes`.

It is written by hand because efmtool, the established enumerator, needs Java, and takes nine times
as long to find the same 100,274 modes of e_coli_core.
"""
