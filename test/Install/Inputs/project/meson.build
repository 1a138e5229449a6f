project('app', 'c', default_options: ['buildtype=release', 'werror=true'])
executable('app', 'main.c', link_with: static_library('lookup', 'lookup.c'))
