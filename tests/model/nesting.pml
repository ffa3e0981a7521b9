/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Hits that interrupt hits on one CPU, at any step (kmod/run/hit.h, kmod/sink/ring/sink.c), and the
 * reader that merges their levels' rings by time (lib/session/merge.c).
 *
 * Stores are seen at once here: publishing.pml covers their order, and the reader's slack stands in
 * for the delay of the busy mark. There are fewer levels than contexts, so that they can run out.
 *
 * Defining one of the BREAK_ names makes that mistake, which the search must then find.
 */
#define LEVELS 2
#define TASK 1
#define INTERRUPT 2
#define NMI 3
#define HITS 4

byte running; /* the context of the innermost hit */
byte depth, context[LEVELS];
byte clock, lost, finished_hits;

byte writer_of[LEVELS]; /* only for the assertions */
byte head[LEVELS], time[LEVELS * HITS];
bool busy[LEVELS];

inline write_record() {
	d_step {
		assert(!writer_of[level]);
		writer_of[level] = me
	};
#ifdef BREAK_BUSY_BEFORE_CLOCK
	d_step { clock++; time[level * HITS + head[level]] = clock };
	busy[level] = true;
#else
	busy[level] = true;
	d_step { clock++; time[level * HITS + head[level]] = clock };
#endif
	d_step {
		head[level]++;
		busy[level] = false;
		writer_of[level] = 0
	}
}

/* hit_enter() to hit_leave(). */
inline hit_at_any_level() {
	level = depth;
	if
	/* The hit below is never of this context: nothing here is tapline's own call. */
	:: level -> assert(context[level - 1] != me)
	:: else
	fi;
	if
	:: level == LEVELS -> lost++
	:: else ->
#ifndef BREAK_TAKING_A_LEVEL
		depth = level + 1;
#endif
		context[level] = me;
		/* A traced function that the handler called now would be known for its own. */
		assert(!depth || context[depth - 1] == me);
		write_record();
#ifndef BREAK_CLEARING_THE_CONTEXT
		context[level] = 0;
#endif
		depth = level
	fi
}

/* The quick path, which leaves no context because it calls nothing. */
inline hit_outermost() {
	if
	:: !depth ->
		depth = 1;
		write_record();
		depth = 0
	:: else -> hit_at_any_level()
	fi
}

inline take_hits() {
	byte level, interrupted;

	do
	:: d_step { left -> left--; interrupted = running; running = me };
		if
		:: hit_outermost()
		:: hit_at_any_level()
		fi;
		d_step { finished_hits++; running = interrupted; level = 0; interrupted = 0 }
	:: !left -> break
	od
}

/* A context takes no step while a higher one is in a hit. */
active proctype task() provided (running <= TASK)
{
	byte me = TASK, left = 1;
	take_hits()
}

active proctype interrupt() provided (running <= INTERRUPT)
{
	byte me = INTERRUPT, left = 2;
	take_hits()
}

active proctype nmi() provided (running <= NMI)
{
	byte me = NMI, left = 1;
	take_hits()
}

#define HAS_ITEM(ring) (taken[ring] < seen_head[ring])
#define ITEM(ring) time[(ring) * HITS + taken[ring]]

inline look(ring) {
	seen_head[ring] = head[ring];
	seen_busy[ring] = busy[ring];
	promise[ring] = (!busy[ring] -> limit : promise[ring])
}

inline hold_back_for(ring) {
#ifdef BREAK_HOLDING_BACK
	skip
#else
	if
	:: !HAS_ITEM(ring) && seen_busy[ring] && promise[ring] < limit -> limit = promise[ring]
	:: else
	fi
#endif
}

inline merge() {
	do
	:: !HAS_ITEM(0) && !HAS_ITEM(1) -> break
	:: else ->
		hold_back_for(0);
		hold_back_for(1);
		oldest = (!HAS_ITEM(1) || HAS_ITEM(0) && ITEM(0) < ITEM(1) -> 0 : 1);
		promise[oldest] = (ITEM(oldest) > promise[oldest] -> ITEM(oldest) : promise[oldest]);
		if
		:: ITEM(oldest) > limit -> break
		:: else
		fi;
		assert(ITEM(oldest) > position);
		position = ITEM(oldest);
		ITEM(oldest) = 0;
		taken[oldest]++
	od;
	/* Forgetting what no longer matters keeps the search small. */
	limit = 0; oldest = 0;
	seen_head[0] = 0; seen_head[1] = 0; seen_busy[0] = false; seen_busy[1] = false
}

active proctype reader()
{
	byte limit, position, oldest;
	byte seen_head[LEVELS], taken[LEVELS], promise[LEVELS];
	bool seen_busy[LEVELS], is_last;

	do
	:: !is_last ->
		d_step {
			is_last = finished_hits == HITS;
			limit = clock
		};
		d_step { look(0) };
		d_step { look(1); merge() }
	:: else -> break
	od;
	assert(taken[0] + taken[1] + lost == HITS)
}
