/* Job files that several test programs use. */
#pragma once

/* Copies the project's jobs.yaml, and the samples that it names, into the scratch folder. */
void jobs_copy_built_in(void);

/* Copies test.yaml there. Its jobs turn in.txt into out.txt, with a checkpoint every 1000 lines:
 *
 *   copy   lines to lines
 *   sort   wordsort's two steps, with counts, so that a word lost or repeated shows
 */
void jobs_copy_test_file(void);
