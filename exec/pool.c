/*
 * The worker pool.
 *
 * A parked thread waits on its own latch. Whoever takes it off the idle list owns its assignment
 * fields until it sets that latch. A thread parks itself before it reports that its work has ended,
 * so a job that follows at once finds it idle and starts no other.
 *
 * A new thread inherits its creator's signal mask and CPU affinity, but the creator is only whoever
 * first needed it. So a thread sets its own mask, and takes its affinity from each job's caller.
 */
#include "exec/pool.h"

#include <sched.h>
#include <signal.h>

/* Subqueries and expressions recurse; the parser's depth limit keeps them well inside this. */
#define WORKER_STACK_BYTES (8 * MIB)

/* Enough for several connections that each use every worker. */
#define MAX_POOL_THREADS (4 * MAX_PARTICIPANTS)

typedef struct PoolThread {
    Latch assigned;
    Job *job; /* NULL tells the thread to exit */
    uint32_t worker;
    _Atomic bool has_assignment; /* release publishes the two fields above */
    WorkerPool *pool;
    struct PoolThread *next_idle;
    pthread_t thread;
    cpu_set_t cores; /* as last set, by whoever assigned it */
} PoolThread;

struct WorkerPool {
    pthread_mutex_t lock; /* guards all of this */
    MemoryContext *memory;
    PoolThread *idle;
    uint32_t nthreads;
};

/* The job that this thread works for, so that query_check() can see it stopped from any depth. */
static _Thread_local const Job *current_job;

bool
job_current_is_stopped(void)
{
    for (const Job *job = current_job; job != NULL; job = job->parent) {
        if (atomic_load_explicit(&job->stopped, memory_order_relaxed))
            return true;
    }
    return false;
}

static void
job_work(Job *job, uint32_t worker)
{
    const Job *outer = current_job;
    Status status;
    Error err;

    error_clear(&err);
    current_job = job;
    status = job->function(job->argument, worker, &err);
    current_job = outer;
    if (status != STATUS_OK && !atomic_exchange(&job->failed, true)) {
        job->status = status;
        job->error = err;
        atomic_store(&job->stopped, true);
    }
}

static void
park(PoolThread *self)
{
    pthread_mutex_lock(&self->pool->lock);
    self->next_idle = self->pool->idle;
    self->pool->idle = self;
    pthread_mutex_unlock(&self->pool->lock);
}

/* If a fault's signal is blocked, the kernel kills the process and calls no handler. */
static void
unblock_faults(void)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT};
    sigset_t signals;

    sigemptyset(&signals);
    for (size_t i = 0; i < LENGTH_OF(faults); i++)
        sigaddset(&signals, faults[i]);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
}

static void *
thread_main(void *argument)
{
    PoolThread *self = argument;

    unblock_faults();
    for (;;) {
        Job *job;

        while (!atomic_exchange(&self->has_assignment, false))
            latch_wait(&self->assigned);
        job = self->job;
        if (job == NULL)
            return NULL;
        profile_attach(job->profile, self->worker, job->activity);
        job_work(job, self->worker);
        profile_detach(job->profile);
        park(self);
        pthread_mutex_lock(&job->lock);
        if (atomic_fetch_sub(&job->nrunning, 1) == 1)
            pthread_cond_signal(&job->all_ended);
        pthread_mutex_unlock(&job->lock);
    }
}

static void
assign(PoolThread *thread, Job *job, uint32_t worker)
{
    thread->job = job;
    thread->worker = worker;
    atomic_store(&thread->has_assignment, true);
    latch_set(&thread->assigned);
}

/* A worker starts with every signal blocked, so that those sent to the process go to the host. */
static bool
spawn(PoolThread *thread)
{
    pthread_attr_t attributes;
    sigset_t all, before;
    bool started;

    if (pthread_attr_init(&attributes) != 0)
        return false;
    pthread_attr_setstacksize(&attributes, WORKER_STACK_BYTES);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    started = pthread_create(&thread->thread, &attributes, thread_main, thread) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return started;
}

static PoolThread *
add_thread(WorkerPool *pool)
{
    /* A chunk of this size is aligned to a cache line, as the latch needs. */
    const size_t size = MAX(sizeof(PoolThread), KIB);
    PoolThread *thread =
        pool->nthreads < MAX_POOL_THREADS ? context_alloc_zero(pool->memory, size) : NULL;

    if (thread == NULL)
        return NULL;
    thread->pool = pool;
    if (!spawn(thread)) {
        context_free(pool->memory, thread, size);
        return NULL;
    }
    pool->nthreads++;
    return thread;
}

static PoolThread *
take_thread(WorkerPool *pool)
{
    PoolThread *thread;

    pthread_mutex_lock(&pool->lock);
    thread = pool->idle;
    if (thread != NULL)
        pool->idle = thread->next_idle;
    else
        thread = add_thread(pool);
    pthread_mutex_unlock(&pool->lock);
    return thread;
}

static void
pool_end(void *argument)
{
    WorkerPool *pool = argument;

    for (PoolThread *thread = pool->idle; thread != NULL; thread = thread->next_idle) {
        assign(thread, NULL, 0);
        pthread_join(thread->thread, NULL);
    }
    pthread_mutex_destroy(&pool->lock);
}

Status
pool_create(MemoryContext *owner, WorkerPool **pool)
{
    MemoryContext *memory;

    TRY_ALLOC(memory, context_create(owner, CONTEXT_ASET, "worker pool"));
    TRY_NEW(*pool, memory);
    (*pool)->memory = memory;
    pthread_mutex_init(&(*pool)->lock, NULL);
    return context_defer(memory, pool_end, *pool);
}

void
job_launch(Job *job, const Query *query, uint32_t nworkers, WorkerFunction function, void *argument)
{
    cpu_set_t cores;
    bool knows_cores = sched_getaffinity(0, sizeof cores, &cores) == 0;

    *job = (Job){.function = function,
                 .argument = argument,
                 .parent = current_job,
                 .profile = query->profile,
                 .activity = profile_current_activity(query->profile)};
    pthread_mutex_init(&job->lock, NULL);
    pthread_cond_init(&job->all_ended, NULL);
    while (job->nlaunched < nworkers) {
        PoolThread *thread = take_thread(query->pool);

        if (thread == NULL)
            break;
        if (knows_cores && !CPU_EQUAL(&cores, &thread->cores) &&
            pthread_setaffinity_np(thread->thread, sizeof cores, &cores) == 0)
            thread->cores = cores;
        atomic_fetch_add(&job->nrunning, 1);
        assign(thread, job, ++job->nlaunched);
    }
}

Status
job_join(Job *job, Error *err)
{
    Activity before = profile_switch(job->profile, ACTIVITY_WAITING);

    /* The others are usually within a task of their end, and waking up costs some 50 us. */
    for (int i = 0; i < 200 && atomic_load(&job->nrunning) > 0; i++)
        sched_yield();
    pthread_mutex_lock(&job->lock);
    while (atomic_load(&job->nrunning) > 0)
        pthread_cond_wait(&job->all_ended, &job->lock);
    pthread_mutex_unlock(&job->lock);
    profile_switch(job->profile, before);
    pthread_cond_destroy(&job->all_ended);
    pthread_mutex_destroy(&job->lock);
    if (job->status != STATUS_OK)
        *err = job->error;
    return job->status;
}

Status
parallel_run(const Query *query, uint32_t nworkers, WorkerFunction function, void *argument,
             Error *err)
{
    Job job;

    if (nworkers <= 1)
        return function(argument, 0, err);
    job_launch(&job, query, nworkers - 1, function, argument);
    job_work(&job, 0);
    return job_join(&job, err);
}

typedef struct TaskList {
    const Query *query;
    TaskFunction function;
    void *argument;
    uint64_t ntasks;
    _Atomic uint64_t next;
} TaskList;

static Status
work_through_tasks(void *argument, uint32_t worker, Error *err)
{
    TaskList *list = argument;
    uint64_t task;

    while ((task = atomic_fetch_add_explicit(&list->next, 1, memory_order_relaxed)) <
           list->ntasks) {
        TRY(query_check(list->query, err));
        TRY(list->function(list->argument, worker, task, err));
    }
    return STATUS_OK;
}

Status
parallel_for(const Query *query, uint32_t nworkers, uint64_t ntasks, TaskFunction function,
             void *argument, Error *err)
{
    TaskList list = {query, function, argument, ntasks, 0};

    return parallel_run(query, (uint32_t)MIN(nworkers, ntasks), work_through_tasks, &list, err);
}
