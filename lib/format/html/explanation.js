// SPDX-License-Identifier: LGPL-2.1-or-later
"use strict";

class Explanations {
    /** @param {About} about */
    constructor(about) {
        this.about = about;
    }

    /** @param {Case} found */
    describe(found) {
        return found.item ? [] : [];
    }
}
