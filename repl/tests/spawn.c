/* Runs the programs of the same build as the test; see spawn.h. */
#include "repl/tests/spawn.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

static char scratch[] = "/tmp/sheaf-test-XXXXXX";
static Buffer last_file, last_out, last_err;

int
scratch_setup(void **state)
{
    (void)state;
    if (!mkdtemp(scratch) || chdir(scratch) != 0)
        return -1;
    unsetenv("SHEAF_HISTORY");
    unsetenv("NO_COLOR");
    unsetenv("VISUAL");
    unsetenv("PAGER");
    unsetenv("SHEAF_PAGER");
    return setenv("HOME", scratch, 1) | setenv("TERM", "xterm", 1) |
           setenv("INPUTRC", "/dev/null", 1) | setenv("LC_ALL", "C.UTF-8", 1);
}

static int
remove_entry(const char *path, const struct stat *status, int type, struct FTW *position)
{
    (void)status, (void)type, (void)position;
    return remove(path);
}

int
scratch_teardown(void **state)
{
    (void)state;
    return nftw(scratch, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

void
write_file(const char *name, const char *text)
{
    int file = open(name, O_WRONLY | O_CREAT | O_TRUNC, 0700);

    assert_int_equal(write(file, text, strlen(text)), strlen(text));
    close(file);
}

static const char *
read_into(Buffer *text, const char *name)
{
    int file = open(name, O_RDONLY);
    char block[4096];

    assert_true(file >= 0);
    buffer_truncate(text, 0);
    for (ssize_t length; (length = read(file, block, sizeof block)) > 0;)
        buffer_append(text, block, length);
    close(file);
    return buffer_text(text);
}

const char *
read_file(const char *name)
{
    return read_into(&last_file, name);
}

pid_t
spawn(const char *const *argv, int input, int output, int errors)
{
    char self[PATH_MAX] = {0};
    Buffer path = {0};

    assert_true(readlink("/proc/self/exe", self, sizeof self - 1) > 0);
    /* A test is BUILD/LAYER/tests/NAME. */
    buffer_printf(&path, "%.*s/../../%s", (int)(strrchr(self, '/') - self), self, argv[0]);

    pid_t child = fork();

    if (child == 0) {
        if (isatty(input) && (setsid() < 0 || ioctl(input, TIOCSCTTY, 0) != 0))
            _exit(126);
        dup2(input, STDIN_FILENO);
        dup2(output, STDOUT_FILENO);
        dup2(errors, STDERR_FILENO);
        alarm(PATIENCE_SECONDS);
        execv(path.bytes, (char *const *)argv);
        _exit(127);
    }
    buffer_free(&path);
    assert_true(child > 0);
    return child;
}

int
await_exit(pid_t child)
{
    int status = 0;

    assert_int_equal(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

Finished
run_program(const char *input, const char *const *argv)
{
    write_file(".in", input);

    int in = open(".in", O_RDONLY | O_CLOEXEC);
    int out = open(".out", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    int err = open(".err", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    int status = await_exit(spawn(argv, in, out, err));

    close(in);
    close(out);
    close(err);
    return (Finished){status, read_into(&last_out, ".out"), read_into(&last_err, ".err")};
}

void
assert_holds_text(const char *text, const char *part, bool is_wanted, const char *file, int line)
{
    if ((strstr(text, part) != NULL) == is_wanted)
        return;
    print_error("expected %s\"%s\" in:\n%s\n", is_wanted ? "" : "no ", part, text);
    _fail(file, line);
}
