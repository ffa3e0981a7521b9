// SPDX-License-Identifier: GPL-2.0
/*
 * A driver for an imaginary sensor, with a rare slow path that docs/guides/outlier.md hunts.
 *
 * A thread takes a sample every 2 ms. Once a second, a worker on another CPU calibrates the sensor,
 * and keeps the bus all the while.
 */
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/workqueue.h>

#define SAMPLE_PERIOD_US 2000
#define TRANSFER_US 20
#define SETTLE_US 20000
#define GAINS 4

/* Keeps a function out of line, under its own name. */
#define TRACEABLE static noinline __noclone

enum sensor_register {
	SENSOR_VALUE,
	SENSOR_GAIN,
};

static DEFINE_MUTEX(bus_lock);
static struct task_struct *sampler;
static struct delayed_work calibration;
static int registers[2];

TRACEABLE int sensor_transfer(enum sensor_register reg, int value)
{
	udelay(TRANSFER_US);
	return xchg(&registers[reg], value);
}

TRACEABLE int sensor_sample(unsigned int number)
{
	int value;

	mutex_lock(&bus_lock);
	value = sensor_transfer(SENSOR_VALUE, number);
	mutex_unlock(&bus_lock);
	return value;
}

TRACEABLE void sensor_settle(void)
{
	usleep_range(SETTLE_US, SETTLE_US + 100);
}

TRACEABLE void sensor_calibrate(void)
{
	for (int gain = 0; gain < GAINS; gain++) {
		sensor_transfer(SENSOR_GAIN, gain);
		sensor_settle();
	}
}

static int take_samples(void *unused)
{
	for (unsigned int number = 0; !kthread_should_stop(); number++) {
		sensor_sample(number);
		usleep_range(SAMPLE_PERIOD_US, SAMPLE_PERIOD_US + 100);
	}
	return 0;
}

static void plan_calibration(void)
{
	schedule_delayed_work_on(cpumask_last(cpu_online_mask), &calibration, HZ);
}

static void run_calibration(struct work_struct *work)
{
	mutex_lock(&bus_lock);
	sensor_calibrate();
	mutex_unlock(&bus_lock);
	plan_calibration();
}

static int __init start_driver(void)
{
	sampler = kthread_create(take_samples, NULL, "sensor");
	if (IS_ERR(sampler))
		return PTR_ERR(sampler);
	kthread_bind(sampler, cpumask_first(cpu_online_mask));
	wake_up_process(sampler);
	INIT_DELAYED_WORK(&calibration, run_calibration);
	plan_calibration();
	return 0;
}

static void __exit stop_driver(void)
{
	cancel_delayed_work_sync(&calibration);
	kthread_stop(sampler);
}

module_init(start_driver);
module_exit(stop_driver);
MODULE_DESCRIPTION("An example driver with a rare slow path");
MODULE_LICENSE("GPL");
