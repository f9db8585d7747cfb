from django.db import models


class Named(models.Model):
    name = models.CharField(max_length=80)

    class Meta:
        abstract = True
        ordering = ("name",)

    def __str__(self) -> str:
        return self.name


class Customer(Named):
    email = models.EmailField()
    city = models.CharField(max_length=80)


class Product(Named):
    price = models.DecimalField(max_digits=8, decimal_places=2)
    stock = models.PositiveIntegerField()
    active = models.BooleanField(default=True)


class Payment(Named):
    amount = models.IntegerField()


class Tag(Named):
    pass


class Order(models.Model):
    reference = models.CharField(max_length=20, unique=True)
    customer = models.ForeignKey(Customer, models.PROTECT)
    due = models.DateField()
    tags = models.ManyToManyField(Tag, blank=True)

    def __str__(self) -> str:
        return self.reference


class Line(models.Model):
    order = models.ForeignKey(Order, models.CASCADE)
    product = models.ForeignKey(Product, models.PROTECT)
    quantity = models.PositiveIntegerField()
