lib_LTLIBRARIES = liblookup.la
liblookup_la_SOURCES = lookup.c
bin_PROGRAMS = app
app_SOURCES = main.c
app_LDADD = liblookup.la
