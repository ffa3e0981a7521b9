/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One ring, between kmod/sink/ring/ring.[ch] and lib/session/ring.c, on a weakly ordered machine.
 *
 * The writer's stores to the head and the loss count go into a log. A load by the reader may return
 * any entry that is not older than what it has synchronized with, and only an acquire of a release
 * moves that point. Reading packet memory that was written after that point is a race. Since a load
 * can see every state in between, a whole hit may be one step.
 *
 * The busy mark is a plain store of the head that was last released. It is left out: on x86-64 and
 * arm64, a store cannot be seen ahead of an earlier release of the same word.
 *
 * Defining one of the BREAK_ names makes that mistake, which the search must then find.
 */
#define HITS 6
#define PACKETS 2
#define SIZE 4 /* in units: a header, room for two, and one that is never used */
#define LOG (3 * HITS + 1)

typedef Cell {
	byte value;
	byte stamp /* the first log entry that follows the write */
};

typedef Entry {
	byte head;
	byte lost;
	byte head_release; /* the entries that last released each */
	byte lost_release
};

Cell packet_sequence[PACKETS], packet_lost[PACKETS], packet_used[PACKETS];
Cell record_number[PACKETS * SIZE], record_size[PACKETS * SIZE];
Entry log[LOG];
byte now, released;
bool has_finished;

inline put(cell, new) {
	cell.value = new;
	cell.stamp = now + 1
}

inline extend_log() {
	now++;
	log[now].head = log[now - 1].head;
	log[now].lost = log[now - 1].lost;
	log[now].head_release = log[now - 1].head_release;
	log[now].lost_release = log[now - 1].lost_release
}

inline store_head(new, is_release) {
	extend_log();
	log[now].head = new;
	log[now].head_release = (is_release -> now : log[now].head_release)
}

inline store_lost(new, is_release) {
	extend_log();
	log[now].lost = new;
	log[now].lost_release = (is_release -> now : log[now].lost_release)
}

#ifdef BREAK_PUBLISH_RELEASE
#define PUBLISH_IS_RELEASE false
#else
#define PUBLISH_IS_RELEASE true
#endif

#ifdef BREAK_GAP_RELEASE
#define GAP_IS_RELEASE false
#else
#define GAP_IS_RELEASE true
#endif

#ifdef BREAK_LOST_RELEASE
#define LOST_IS_RELEASE false
#else
#define LOST_IS_RELEASE true
#endif

#ifdef BREAK_WINDOW
#define WINDOW (PACKETS + 1)
#else
#define WINDOW PACKETS
#endif

inline lose_record() {
	if
	:: !in_gap ->
		in_gap = true;
		cursor = 0;
		store_head(next_sequence * SIZE, GAP_IS_RELEASE)
	:: else
	fi;
	lost++;
	store_lost(lost, LOST_IS_RELEASE);
	store_head(next_sequence * SIZE, PUBLISH_IS_RELEASE)
}

inline turn_packet() {
	if
	:: cursor -> put(packet_used[(next_sequence - 1) % PACKETS], cursor % SIZE)
	:: else
	fi;
	if
	:: next_sequence - released >= WINDOW -> lose_record()
	:: else ->
		put(packet_sequence[next_sequence % PACKETS], next_sequence);
		put(packet_lost[next_sequence % PACKETS], lost);
		in_gap = false;
		cursor = next_sequence * SIZE + 1;
		next_sequence++
	fi
}

inline hit(size) {
	if
	:: !cursor || cursor % SIZE + size >= SIZE -> turn_packet()
	:: else
	fi;
	if
	:: cursor ->
		put(record_number[cursor % (PACKETS * SIZE)], number);
		put(record_size[cursor % (PACKETS * SIZE)], size);
		cursor = cursor + size;
		store_head(cursor, PUBLISH_IS_RELEASE)
	:: else
	fi;
	number++
}

active proctype writer()
{
	byte number, next_sequence, lost;
	byte cursor; /* 0 while no packet is open */
	bool in_gap;

	do
	:: d_step { number < HITS -> hit(1) }
	:: d_step { number < HITS -> hit(2) }
	:: number == HITS -> break
	od;
	has_finished = true
}

#define LATER(a, b) ((a) > (b) -> (a) : (b))

inline get(cell, into) {
	assert(cell.stamp <= synchronized);
	into = cell.value
}

/* Loads of one word never go back in time. */
inline choose_entry(entry) {
	entry = LATER(entry, synchronized);
	do
	:: entry < now -> entry++
	:: break
	od
}

inline load_head() {
	choose_entry(head_entry);
	head = log[head_entry].head;
#ifndef BREAK_HEAD_ACQUIRE
	synchronized = LATER(synchronized, log[head_entry].head_release)
#endif
}

inline load_lost() {
	choose_entry(lost_entry);
	lost = log[lost_entry].lost;
	synchronized = LATER(synchronized, log[lost_entry].lost_release)
}

inline take_gap(total) {
	if
	:: total > lost_seen ->
		accounted = accounted + total - lost_seen;
		lost_seen = total
	:: else
	fi
}

inline open_packet() {
	get(packet_sequence[sequence % PACKETS], word);
	assert(word == sequence);
	get(packet_lost[sequence % PACKETS], word);
	assert(word >= lost_seen);
	take_gap(word);
	at = 1
}

inline read_packet() {
	if
	:: head / SIZE > sequence -> get(packet_used[sequence % PACKETS], filled)
	:: else -> filled = head % SIZE
	fi;
	do
	:: at < filled ->
		get(record_number[sequence % PACKETS * SIZE + at], word);
		/* No record is skipped or repeated, and each gap is marked where it fell. */
		assert(word == accounted);
		accounted++;
		get(record_size[sequence % PACKETS * SIZE + at], word);
		at = at + word
	:: else -> break
	od;
	assert(at == filled)
}

inline read_round() {
#ifdef BREAK_LOAD_ORDER
	load_head();
	load_lost();
#else
	load_lost();
	load_head();
#endif
	do
	:: !at && head == sequence * SIZE ->
		take_gap(lost);
		break
	:: else ->
		if
		:: !at -> open_packet()
		:: else
		fi;
		read_packet();
		if
		:: head / SIZE == sequence -> break
		:: else ->
			at = 0;
			sequence++
		fi
	od;
	head = 0; lost = 0; word = 0; filled = 0
}

active proctype reader()
{
	byte synchronized, head_entry, lost_entry;
	byte sequence, lost_seen, accounted;
	byte at; /* 0 while no packet is open */
	byte head, lost, word, filled;

	do
	:: atomic { !has_finished -> read_round() }
	:: released = sequence
	:: has_finished -> break
	od;
	/* Disarming waits for the writer. */
	atomic {
		synchronized = now;
		read_round();
		assert(accounted == HITS)
	}
}
