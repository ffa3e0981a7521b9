// SPDX-License-Identifier: LGPL-2.1-or-later
/* For people. A stat is a table or, if its rows have histograms or stacks, a paragraph for each. */
#include <inttypes.h>
#include <tapline/tally.h>

#include "format/format.h"
#include "util/cleanup.h"

#define BAR_WIDTH 40
#define HISTOGRAM_LINES_MAX 24
/* A longer value pushes the rest of its line to the right. */
#define COLUMN_WIDTH_MAX 48

/* ---- Events ---- */

static char *put_cpu(char *out, unsigned int cpu)
{
	out = stpcpy(out, cpu < 10 ? " [00" : cpu < 100 ? " [0" : " [");
	return stpcpy(put_unsigned(out, cpu), "] ");
}

static char *put_context(char *out, unsigned int cpu, const struct task *task)
{
	out = escape(ESCAPE_QUOTED, task->comm, task->comm_length, put_cpu(out, cpu));
	return put_unsigned(stpcpy(out, "-"), task->tid);
}

static void print_name(const struct tapline_probe *probe, FILE *stream)
{
	putc(' ', stream);
	tapline_print_text(probe_title(probe), stream);
	putc(':', stream);
}

static void print_label(const struct field *field, bool is_first __attribute__((unused)),
			FILE *stream)
{
	if (field->format == FIELD_STACK)
		return;
	putc(' ', stream);
	tapline_print_text(field->label, stream);
	putc('=', stream);
}

static void write_gap(struct writer *writer, const struct tapline_gap *gap)
{
	const char *cause = tapline_gap_cause(gap);

	if (gap->cpu == NO_CPU)
		WRITE_LITERAL(writer, " [---] ");
	else
		writer->at = put_cpu(writer_reserve(writer, 2 * NUMBER_ROOM), gap->cpu);
	WRITE_LITERAL(writer, "--- lost ");
	write_unsigned(writer, gap->count);
	WRITE_LITERAL(writer, " (");
	write_text(writer, cause);
	WRITE_LITERAL(writer, ") ---");
}

const struct event_ops text_events = {
	.put_context = put_context,
	.print_name = print_name,
	.print_label = print_label,
	.write_gap = write_gap,
};

/* ---- A stat's columns ---- */

static int width_of(const char *text)
{
	int width = 0;

	for (; *text; text++)
		width += (*text & 0xc0) != 0x80;
	return width;
}

static int wider(int a, int b)
{
	return a > b ? a : b;
}

static int heading_width(const struct column *column)
{
	int width = width_of(column->label);

	return column->role == ROLE_KEY ? width : width + (int)strlen(role_name(column->role)) + 2;
}

static void print_heading(const struct column *column, FILE *stream)
{
	if (column->role != ROLE_KEY)
		fprintf(stream, "%s(", role_name(column->role));
	tapline_print_text(column->label, stream);
	fputs(column->role != ROLE_KEY ? ")" : "", stream);
}

static void pad(int count, FILE *stream)
{
	fprintf(stream, "%*s", wider(count, 0), "");
}

/* ---- Tables: keys to the left, and the count and statistics to the right ---- */

struct table {
	struct formatter *cells;
	const struct schema *schema;
	int widths[TAPLINE_STAT_MAX_COLUMNS];
	int count_width;
};

static void table_measure(struct table *table, const struct tapline_result *result)
{
	const struct schema *schema = result->schema;

	table->schema = schema;
	table->count_width = strlen("count");
	for (size_t n = 0; n < result->row_count; n++)
		table->count_width = wider(table->count_width,
					   snprintf(NULL, 0, "%" PRIu64, result->rows[n]->count));
	for (size_t i = 0; i < schema->count; i++) {
		int width = 0;

		for (size_t n = 0; n < result->row_count; n++)
			width = wider(width, width_of(format_cell(table->cells, result->rows[n], i,
								  CELL_TEXT)));
		table->widths[i] = wider(width < COLUMN_WIDTH_MAX ? width : COLUMN_WIDTH_MAX,
					 heading_width(&schema->columns[i]));
	}
}

/* For a NULL @row, the heading. */
static void table_print_cell(const struct table *table, const struct row *row, size_t index,
			     FILE *stream)
{
	const struct column *column = &table->schema->columns[index];
	const char *text = row ? format_cell(table->cells, row, index, CELL_TEXT) : NULL;
	int gap = 2 +
		  wider(table->widths[index] - (text ? width_of(text) : heading_width(column)), 0);

	pad(column->role == ROLE_KEY ? 0 : gap, stream);
	if (text)
		fputs(text, stream);
	else
		print_heading(column, stream);
	pad(column->role == ROLE_KEY ? gap : 0, stream);
}

static void print_unreadable(const struct row *row, FILE *stream)
{
	for (size_t i = 0; i < row->schema->count; i++) {
		const struct column *column = &row->schema->columns[i];

		if (!role_is_measure(column->role) || !row->cells[i].measure.unreadable)
			continue;
		fprintf(stream, "  [%" PRIu64 " unreadable in ", row->cells[i].measure.unreadable);
		print_heading(column, stream);
		putc(']', stream);
	}
}

static void table_print_line(const struct table *table, const struct row *row, FILE *stream)
{
	size_t index = 0;

	for (; index < table->schema->key_count; index++)
		table_print_cell(table, row, index, stream);
	if (row)
		fprintf(stream, "%*" PRIu64, table->count_width, row->count);
	else
		fprintf(stream, "%*s", table->count_width, "count");
	for (; index < table->schema->count; index++)
		table_print_cell(table, row, index, stream);
	if (row)
		print_unreadable(row, stream);
	putc('\n', stream);
}

static void print_table(const struct tapline_result *result, struct formatter *cells, FILE *stream)
{
	struct table table = { .cells = cells };

	table_measure(&table, result);
	table_print_line(&table, NULL, stream);
	for (size_t i = 0; i < result->row_count; i++)
		table_print_line(&table, result->rows[i], stream);
}

/* ---- Histograms: as many buckets to a line as it takes to fit a screen ---- */

/* Buckets that are drawn as one line. */
struct band {
	struct range range;
	uint64_t count;
};

/* A band has 2^@shift buckets. Negative and positive values never share one. */
static int band_of(int32_t position, unsigned int shift)
{
	return position < 0 ? -1 - (-position >> shift) : position >> shift;
}

static struct range band_range(int band, unsigned int shift)
{
	int32_t nearest = (band < 0 ? -1 - band : band) << shift;
	int32_t farthest = nearest + (1 << shift) - 1;

	if (band >= 0)
		return (struct range){ bucket_range(nearest).low, bucket_range(farthest).high };
	return (struct range){ bucket_range(-farthest).low, bucket_range(-wider(nearest, 1)).high };
}

/* A run of empty bands is one line. Returns how many lines there are, or 0 if too many. */
static size_t gather_bands(const struct measure *measure, unsigned int shift, struct band *bands)
{
	size_t count = 0;
	int previous = 0;

	for (size_t i = 0; i < measure->bucket_count; i++) {
		int band = band_of(measure->buckets[i].position, shift);
		struct range range = band_range(band, shift);

		if (!count || band != previous) {
			bool has_gap = count && bands[count - 1].range.high + 1 < range.low;

			if (count + has_gap >= HISTOGRAM_LINES_MAX)
				return 0;
			if (has_gap)
				bands[count] = (struct band){
					{ bands[count - 1].range.high + 1, range.low - 1 }, 0
				};
			count += has_gap;
			bands[count++] = (struct band){ range, 0 };
		}
		bands[count - 1].count += measure->buckets[i].count;
		previous = band;
	}
	return count;
}

/* Lines are powers of two, unless all values are close enough for narrower ones to show. */
static unsigned int finest_shift(const struct measure *measure)
{
	int32_t first = measure->buckets[0].position;
	int32_t last = measure->buckets[measure->bucket_count - 1].position;
	unsigned int shift = 0;

	while (shift < TAPLINE_BUCKET_BITS &&
	       band_of(last, shift) - band_of(first, shift) >= HISTOGRAM_LINES_MAX)
		shift++;
	return shift;
}

static void print_bands(const struct column *column, const struct band *bands, size_t count,
			FILE *stream)
{
	uint64_t most = 1;
	int width = 0;

	for (size_t i = 0; i < count; i++) {
		width = wider(width, width_of(format_amount(column, bands[i].range.low).text));
		width = wider(width, width_of(format_amount(column, bands[i].range.high).text));
		most = bands[i].count > most ? bands[i].count : most;
	}
	for (size_t i = 0; i < count; i++) {
		/* Rounded up, so that an outlier shows. */
		int length = (int)(((number)bands[i].count * BAR_WIDTH + most - 1) / most);

		fprintf(stream, "    %*s .. ", width,
			format_amount(column, bands[i].range.low).text);
		fprintf(stream, "%*s  %*" PRIu64 " |", width,
			format_amount(column, bands[i].range.high).text,
			snprintf(NULL, 0, "%" PRIu64, most), bands[i].count);
		while (length--)
			putc('#', stream);
		putc('\n', stream);
	}
}

static void print_histogram(const struct row *row, size_t index, FILE *stream)
{
	const struct measure *measure = &row->cells[index].measure;
	const struct column *column = &row->schema->columns[index];
	struct band bands[HISTOGRAM_LINES_MAX];
	size_t count = 0;

	fputs("  ", stream);
	tapline_print_text(column->label, stream);
	if (!measure->bucket_count) {
		fputs(": no values\n", stream);
		return;
	}
	fprintf(stream, ": min %s", format_amount(column, measure->min).text);
	for (size_t i = 0; i < PERCENTILE_COUNT; i++)
		fprintf(stream, "  p%s %s", percentiles[i].name,
			format_amount(column, measure_percentile(measure, percentiles[i].per_mille))
				.text);
	fprintf(stream, "  max %s\n", format_amount(column, measure->max).text);
	for (unsigned int shift = finest_shift(measure); !count; shift++)
		count = gather_bands(measure, shift, bands);
	bands[0].range.low = measure->min;
	bands[count - 1].range.high = measure->max;
	print_bands(column, bands, count, stream);
}

/* ---- Paragraphs ---- */

static bool takes_lines(const struct column *column)
{
	return column->role == ROLE_HIST || column->field.format == FIELD_STACK;
}

static void print_first_line(const struct row *row, struct formatter *cells, FILE *stream)
{
	const struct schema *schema = row->schema;

	for (size_t i = 0; i <= schema->count; i++) {
		if (i == schema->key_count)
			fprintf(stream, "count=%" PRIu64, row->count);
		if (i == schema->count || takes_lines(&schema->columns[i]))
			continue;
		fputs(i < schema->key_count ? "" : "  ", stream);
		print_heading(&schema->columns[i], stream);
		fprintf(stream, "=%s%s", format_cell(cells, row, i, CELL_TEXT),
			i < schema->key_count ? "  " : "");
	}
	print_unreadable(row, stream);
	putc('\n', stream);
}

static void print_paragraph(const struct row *row, struct formatter *cells, FILE *stream)
{
	print_first_line(row, cells, stream);
	for (size_t i = 0; i < row->schema->count; i++) {
		const struct column *column = &row->schema->columns[i];

		if (column->role == ROLE_HIST) {
			print_histogram(row, i, stream);
		} else if (takes_lines(column)) {
			fputs("  ", stream);
			print_heading(column, stream);
			fprintf(stream, ":%s\n", format_cell(cells, row, i, CELL_TEXT));
		}
	}
}

static void print_rows(const struct tapline_result *result, struct formatter *cells, FILE *stream)
{
	bool is_table = true;

	for (size_t i = 0; i < result->schema->count; i++)
		is_table &= !takes_lines(&result->schema->columns[i]);
	if (!result->row_count)
		fputs("no hits\n", stream);
	else if (is_table)
		print_table(result, cells, stream);
	for (size_t i = 0; !is_table && i < result->row_count; i++) {
		fputs(i ? "\n" : "", stream);
		print_paragraph(result->rows[i], cells, stream);
	}
}

/* The interval, losses and spans. They come before the rows, since a screen cuts off the end. */
static void print_totals(const struct tapline_result *result, FILE *stream)
{
	const struct schema *schema = result->schema;

	if (schema->spec.flags & TAPLINE_STAT_INTERVALS)
		fprintf(stream, "--- %s to %s ---\n", format_seconds(result->from).text,
			format_seconds(result->to).text);
	for (unsigned int cause = 0; cause < TAPLINE_LOSS_COUNT; cause++)
		if (result->lost[cause])
			fprintf(stream, "--- lost %" PRIu64 " (%s) ---\n", result->lost[cause],
				tapline_loss_name(cause));
	if (!schema->spec.spans)
		return;
	fputs("spans:", stream);
	for (enum tapline_stat_event event = 0; event < TAPLINE_STAT_EVENT_COUNT; event++)
		if (span_event_name(event) &&
		    (result->events[event] || event == TAPLINE_STAT_PAIRED))
			fprintf(stream, " %" PRIu64 " %s,", result->events[event],
				span_event_name(event));
	fprintf(stream, " %" PRIu64 " open\n", result->open_spans);
}

static int print_result(const struct tapline_result *result, struct formatter *cells, FILE *stream)
{
	print_totals(result, stream);
	print_rows(result, cells, stream);
	if (result->rest)
		fprintf(stream, "--- left out %zu row%s, with a count of %" PRIu64 " ---\n",
			result->rest_rows, result->rest_rows == 1 ? "" : "s", result->rest->count);
	return 0;
}

const struct result_ops text_results = { .print = print_result };
