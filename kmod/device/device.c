// SPDX-License-Identifier: GPL-2.0
/* The way in. A descriptor can be inherited or passed on, so each call checks the privilege. */
#include <linux/capability.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/security.h>

#include "device/cost/cost.h"
#include "device/device.h"
#include "sink/registry/private.h"
#include "sink/ring/rings.h"
#include "sink/stat/stats.h"

#define ARGUMENT_MAX 256

enum when {
	ANY_TIME,
	BEFORE_SETUP, /* this and the next hold the session's lock */
	AFTER_SETUP,
};

#define IOCTL(number, handler, when) [_IOC_NR(number)] = { number, when, handler }

static const struct ioctl {
	unsigned int number;
	enum when when;
	int (*handler)(struct session *session, void *argument);
} ioctls[] = {
	IOCTL(TAPLINE_IOC_INFO, session_info, ANY_TIME),
	IOCTL(TAPLINE_IOC_SETUP, session_setup, BEFORE_SETUP),
	IOCTL(TAPLINE_IOC_RINGS, session_create_rings, AFTER_SETUP),
	IOCTL(TAPLINE_IOC_ADD, session_add, AFTER_SETUP),
	IOCTL(TAPLINE_IOC_ARM, session_arm, AFTER_SETUP),
	IOCTL(TAPLINE_IOC_TRY, session_try, AFTER_SETUP),
	IOCTL(TAPLINE_IOC_DISARM, session_disarm, AFTER_SETUP),
	IOCTL(TAPLINE_IOC_CLOCK, session_clock, ANY_TIME),
	IOCTL(TAPLINE_IOC_RELEASE, session_release, ANY_TIME),
	IOCTL(TAPLINE_IOC_HOLD, session_hold, AFTER_SETUP),
	IOCTL(TAPLINE_IOC_NOTICE, session_notice, ANY_TIME),
	IOCTL(TAPLINE_IOC_VACANCY, vacancies_fetch, ANY_TIME),
	IOCTL(TAPLINE_IOC_STATUS, status_list, ANY_TIME),
	IOCTL(TAPLINE_IOC_FETCH_PLAN, status_fetch_plan, ANY_TIME),
	IOCTL(TAPLINE_IOC_TIME_PLAN, cost_time_plan, AFTER_SETUP),
	IOCTL(TAPLINE_IOC_TIME_HOOK, cost_time_hook, AFTER_SETUP),
	IOCTL(TAPLINE_IOC_DEFINE, registry_define, ANY_TIME),
	IOCTL(TAPLINE_IOC_UNDEFINE, registry_undefine, ANY_TIME),
	IOCTL(TAPLINE_IOC_NEXT_DEFINITION, registry_next_definition, ANY_TIME),
	IOCTL(TAPLINE_IOC_STAT_TURN, session_turn_stats, AFTER_SETUP),
	IOCTL(TAPLINE_IOC_STAT_ROWS, session_take_rows, AFTER_SETUP),
};

static int run_ioctl(const struct ioctl *ioctl, struct session *session, void *argument)
{
	int error = -EINVAL;

	if (ioctl->when == ANY_TIME)
		return ioctl->handler(session, argument);
	if (mutex_lock_interruptible(&session->lock))
		return -EINTR;
	if (session->is_set_up == (ioctl->when == AFTER_SETUP))
		error = ioctl->handler(session, argument);
	mutex_unlock(&session->lock);
	return error;
}

/* Lockdown can begin at any time. What was attached can then only be listed and taken away. */
static bool is_locked_out(unsigned int number)
{
	switch (number) {
	case TAPLINE_IOC_INFO:
	case TAPLINE_IOC_STATUS:
	case TAPLINE_IOC_FETCH_PLAN:
	case TAPLINE_IOC_DISARM:
	case TAPLINE_IOC_NEXT_DEFINITION:
	case TAPLINE_IOC_UNDEFINE:
		return false;
	default:
		return security_locked_down(LOCKDOWN_KPROBES);
	}
}

static long device_ioctl(struct file *file, unsigned int number, unsigned long address)
{
	u64 argument[ARGUMENT_MAX / sizeof(u64)] = {};
	void __user *user = (void __user *)address;
	size_t size = _IOC_SIZE(number);
	int error;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	if (_IOC_NR(number) >= ARRAY_SIZE(ioctls) || ioctls[_IOC_NR(number)].number != number ||
	    !ioctls[_IOC_NR(number)].handler || size > sizeof(argument))
		return -ENOTTY;
	if (is_locked_out(number))
		return -EACCES;
	if (_IOC_DIR(number) & _IOC_WRITE && copy_from_user(argument, user, size))
		return -EFAULT;
	error = run_ioctl(&ioctls[_IOC_NR(number)], file->private_data, argument);
	/* The library tries again after a signal, so an EINTR without one would never end. */
	if (error == -EINTR && !signal_pending(current))
		error = -EIO;
	/* Also after a failure, which some outputs explain. */
	if (_IOC_DIR(number) & _IOC_READ && copy_to_user(user, argument, size))
		return -EFAULT;
	return error;
}

static int device_mmap(struct file *file, struct vm_area_struct *vma)
{
	const struct rings *rings = session_rings(file->private_data);

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	if (security_locked_down(LOCKDOWN_KPROBES))
		return -EACCES;
	return rings ? rings_map(rings, vma) : -EINVAL;
}

static int device_open(struct inode *inode, struct file *file)
{
	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	nonseekable_open(inode, file);
	file->private_data = session_create();
	return file->private_data ? 0 : -ENOMEM;
}

/* Mappings hold the file too, so this runs when the process has let go of everything. */
static int device_release(struct inode *inode, struct file *file)
{
	session_destroy(file->private_data);
	return 0;
}

static const struct file_operations device_operations = {
	.owner = THIS_MODULE,
	.open = device_open,
	.release = device_release,
	.unlocked_ioctl = device_ioctl,
	.mmap = device_mmap,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "tapline",
	.fops = &device_operations,
	.mode = 0600,
};

int device_init(void)
{
	return misc_register(&device);
}

void device_exit(void)
{
	misc_deregister(&device);
}
