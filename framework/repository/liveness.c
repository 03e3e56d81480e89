#include "repository/liveness.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static struct flock lock_of(const char *random_id, liveness_part part)
{
    char digits[16]; /* 60 bits, which any offset can hold */
    (void)snprintf(digits, sizeof digits, "%.15s", random_id);
    return (struct flock){.l_type = F_WRLCK,
                          .l_whence = SEEK_SET,
                          .l_start = strtoll(digits, NULL, 16) + ((off_t)part << 60),
                          .l_len = 1};
}

bool liveness_acquire(const char *lock_path, const char *random_id, liveness_part part, int *fd,
                      error *err)
{
    *fd = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (*fd < 0)
        return error_system(err, errno, "cannot open %s", lock_path);
    struct flock lock = lock_of(random_id, part);
    if (fcntl(*fd, F_OFD_SETLK, &lock) == 0)
        return true;
    const int code = errno;
    close(*fd);
    *fd = -1;
    return code == EAGAIN || code == EACCES || error_system(err, code, "cannot lock %s", lock_path);
}

bool liveness_add(int fd, const char *random_id, liveness_part part, error *err)
{
    struct flock lock = lock_of(random_id, part);
    return fcntl(fd, F_OFD_SETLK, &lock) == 0 ||
           error_system(err, errno, "cannot take a lock beside the state file");
}

bool liveness_probe(const char *lock_path, const char *random_id, liveness_part part, bool *alive,
                    error *err)
{
    *alive = false;
    const int fd = open(lock_path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT || error_system(err, errno, "cannot open %s", lock_path);
    struct flock lock = lock_of(random_id, part);
    const bool probed = fcntl(fd, F_OFD_GETLK, &lock) == 0 ||
                        error_system(err, errno, "cannot test the locks of %s", lock_path);
    close(fd);
    *alive = lock.l_type != F_UNLCK;
    return probed;
}
