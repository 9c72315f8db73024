/*
 * The worker pool, and fork-join parallelism on top of it.
 *
 * Threads are started when first needed and then parked. A job takes idle threads or starts more,
 * so jobs never queue behind one another, and any thread may start one. There are no barriers:
 * an operator with several phases runs one job for each.
 */
#pragma once

#include "exec/query.h"

/* The pool's threads are joined when `owner` is deleted, by which time every job has ended. */
Status pool_create(MemoryContext *owner, WorkerPool **pool);

/* `worker` counts from 0, and no two threads have the same one at a time. */
typedef Status (*WorkerFunction)(void *argument, uint32_t worker, Error *err);
typedef Status (*TaskFunction)(void *argument, uint32_t worker, uint64_t task, Error *err);

/* Call `function` once on each of at most `nworkers` threads, of which the caller is worker 0. */
Status parallel_run(const Query *query, uint32_t nworkers, WorkerFunction function, void *argument,
                    Error *err);

/*
 * Run tasks 0 to ntasks - 1, handed out in order to at most `nworkers` threads, of which the caller
 * is worker 0. Returns when all have ended. The first failure wins and stops the others.
 */
Status parallel_for(const Query *query, uint32_t nworkers, uint64_t ntasks, TaskFunction function,
                    void *argument, Error *err);

/* Threads that run beside the one that started them. */
typedef struct Job {
    WorkerFunction function;
    void *argument;
    const struct Job *parent; /* the job that the starting thread works for */
    Profile *profile;
    Activity activity; /* of the starting thread, which the workers take up */
    uint32_t nlaunched;
    _Atomic bool stopped; /* makes query_check() fail in this job's threads */
    _Atomic bool failed;  /* whoever sets it writes the next two */
    Status status;
    Error error;
    pthread_mutex_t lock;
    pthread_cond_t all_ended;
    _Atomic uint32_t nrunning; /* falls only under the lock */
} Job;

/* Start workers 1 to `nworkers`, or fewer if the system has no more threads: see `nlaunched`. */
void job_launch(Job *job, const Query *query, uint32_t nworkers, WorkerFunction function,
                void *argument);

/* Wait for every worker to return, and report the first failure. */
Status job_join(Job *job, Error *err);

/* Whether the calling thread works for a job that was stopped. */
bool job_current_is_stopped(void);
