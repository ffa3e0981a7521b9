// SPDX-License-Identifier: GPL-2.0
#include "../demo_lines/main.c"
