// SPDX-License-Identifier: GPL-2.0
#include "module.h"

struct opaque {
	int secret;
};

enum shade {
	DARK = 9,
	SHARED = 2
};

static KEEP long twin(struct opaque *pears, enum shade shade)
{
	return pears->secret + shade;
}

static KEEP int early(int noon)
{
	return noon + 1;
}
