# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0
stty rows "$LAB_ROWS" cols "$LAB_COLUMNS"
PS1='\[\e[1m\]guest-$TAPLINE_GUEST\[\e[0m\]:\w# '
echo "Linux $(uname -r), thrown away when you exit. The checkout is in /src. Try:"
echo "    tapline trace 'f do_sys_openat2 filename:ustring' -- ls"
