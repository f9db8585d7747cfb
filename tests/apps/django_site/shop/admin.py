from django.contrib import admin

from shop.models import Customer, Line, Order, Payment, Product


@admin.register(Customer)
class CustomerAdmin(admin.ModelAdmin):
    list_display = ("name", "email", "city")
    list_per_page = 25
    # With this, the table has no "Show all" link and must be read page by page.
    list_max_show_all = 25
    search_fields = ("name",)


@admin.register(Product)
class ProductAdmin(admin.ModelAdmin):
    list_display = ("name", "price", "stock", "active")
    list_editable = ("price", "stock", "active")


@admin.register(Payment)
class PaymentAdmin(admin.ModelAdmin):
    list_display = ("name", "amount")


class LineInline(admin.TabularInline):
    model = Line
    extra = 0


@admin.register(Order)
class OrderAdmin(admin.ModelAdmin):
    list_display = ("reference", "customer", "due")
    autocomplete_fields = ("customer",)
    filter_horizontal = ("tags",)
    inlines = (LineInline,)
